import pytest

from actors.common.request import commands_to_run, files_to_create, has_run, language_of, role_for


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("", "en"),
        ("Fix the parser", "en"),
        ("Add 東京都庁 to the list of stops", "en"),
        ('Change the title to "こんにちは世界"', "en"),
        ("Fix the bug where 東京 is sorted after all of the other names", "en"),
        ("Fix this\n```\n# 温度を上げる処理です\n```", "en"),
        ("parse_reply in actors/planner/replies.py を直して", "ja"),
        ("最初に確認すべきファイルを読んで", "ja"),
        ("修复 parser.py 里的 bug", "zh"),
        ("把标题改成「こんにちは」", "zh"),
    ],
)
def test_language(text, language):
    assert language_of(text) == language


ROLES = {
    "reasoning": [
        *(
            "Why does it crash when I run it?",
            "Explain the cache",
            "Write a plan for the port",
            "How do I add one",
        ),
        *("この関数は何をしていますか", "設計を説明して", "为什么测试失败？"),
    ],
    "terminal": ["Run `ls -la` and tell me", "Can you run the tests?", "テストを実行して", "请运行测试"],
    "coding": [
        *(
            "Do the work",
            "Can you fix the crash?",
            "Run the tests and fix what fails",
            "Why is it slow? Fix it.",
        ),
        *("バグを修正してくれますか？", "请修复这个问题", ""),
    ],
}


@pytest.mark.parametrize(("text", "role"), [(text, role) for role in ROLES for text in ROLES[role]])
def test_role(text, role):
    assert role_for(text) == role


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("Create hello.py.", ["hello.py"]),
        ("Please create a new file `src/a.py` that prints 1", ["src/a.py"]),
        ("Create a.txt, b.txt and ./c.txt from d.csv", ["a.txt", "b.txt", "c.txt"]),
        ("Read a.csv and save the result to out/b.json", ["out/b.json"]),
        ('Can you add a file called "my notes.md"?', ["my notes.md"]),
        ("Steps:\r\n1. Create .gitignore\r\n2. Write a Makefile", [".gitignore", "Makefile"]),
        ("\ufeffCREATE  café.txt", ["café.txt"]),
        ("Don't touch a.py. Create b.py", ["b.py"]),
        ("a.pyとb.pyを作成してください", ["a.py", "b.py"]),
        ("「資料/メモ.md」というファイルを作って", ["資料/メモ.md"]),
        ("请创建一个名为 hello.py 的文件", ["hello.py"]),
        ("新建a.py和b.py", ["a.py", "b.py"]),
        ("Create a.py containing a parser. Write a b.sh script that runs it", ["a.py", "b.sh"]),
        ("Create a.py which prints 1, and a flag for it", ["a.py"]),
        ("创建 a.py 文件，打印 1。新建 b.py 用于测试。创建c.py输出2", ["a.py", "b.py", "c.py"]),
        ("a.py を作成して、読み込む機能を追加して", ["a.py"]),
    ],
)
def test_files_to_create(text, files):
    assert files_to_create(text) == files


@pytest.mark.parametrize(
    "text",
    [
        *("Find what 3.11 adds, e.g. speed", "Create a Node.js server", "Create https://a.com/b.html"),
        *(
            "Do not create a.py",
            "Don't edit it and create a.py",
            "Fix a.py",
            "Delete a.py",
            "Create example.com",
        ),
        *("Create a test for a.py", "Add logging to a.py", "If needed, create a.py", "Create a.py if needed"),
        *(
            "Create a.py or b.py",
            "How do I create a.py?",
            "The script should create out.csv",
            "Create /etc/a.conf",
        ),
        *(
            "Write a script to read a.csv and create b.csv",
            "Create a.py in the tools folder",
            "Create ../a.py",
        ),
        *(
            "Create a.txt, check it, then delete it",
            "Write a.py's tests",
            "Create test_*.py",
            "Create <name>.py",
        ),
        *(
            "It says:\n```\ncreate a.py\n```",
            "Create `os.path`",
            "Create a helper, e.g. a.py",
            "Create v1.2.3",
        ),
        *(
            "a.pyを作成しないで",
            "a.pyを作成している箇所を直して",
            "a.pyを作成する関数を書いて",
            "src に a.py を作成して",
        ),
        *("Write a script that does this:\n- read a.csv\n- create b.csv", "The tool should\ncreate a.csv"),
        *("Create a.txt and b.txt in docs", "Create a.py. It goes under src/ please"),
        *("Write a package.json validator", "Create a discord.py bot", "Write an Alpine.js dropdown"),
        *("Write a .gitignore file parser", "Generate sitemap.xml on every build", "创建 a.yaml 解析器"),
        *("Fix the bug: create a.txt fails", "生成 a.csv 时报错，请修复", "生成 a.csv 太慢，请优化"),
        *("Add a --json flag and write the output to a.json", "Add a test: create a.csv and load it"),
        *("Add an export button and save the result as a.csv", "添加导出功能，生成 a.csv"),
        *("起動時に a.yaml を生成してほしい", "ボタンを押したら a.pdf を生成してください"),
        *("a.csv を生成して終了するようにして", "a.csv を生成して終了する機能を追加して"),
        *("启动时，创建 a.log", "点击按钮后生成 a.pdf"),
        *("不要创建 a.py", "这个脚本会生成 a.csv", "创建 a.py 的测试", "在 src 目录下创建 a.py"),
    ],
)
def test_no_file_is_demanded(text):
    assert files_to_create(text) == []


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("Run `ls -la` and tell me", ["ls -la"]),
        ("Fix `parse`, then run `pytest` and `go vet ./...`.", ["pytest", "go vet ./..."]),
        ("Make sure to run `./check.sh`", ["./check.sh"]),
        ("Fix the parser to accept tabs, then run `make test`", ["make test"]),
        ("Fix it and run `make test`", ["make test"]),
        ("Could you run the tests with `npm test`?", ["npm test"]),
        ("Don't run `make clean`. Run `make`", ["make"]),
        ("`pytest -q` を実行して結果を教えて", ["pytest -q"]),
        ("修复后运行 `pytest -q`", ["pytest -q"]),
    ],
)
def test_commands_to_run(text, commands):
    assert commands_to_run(text) == commands


@pytest.mark.parametrize(
    "text",
    [
        *(
            "Find `ls -la` in the docs",
            "Never run `rm -r x`",
            "When I run `make all` it crashes",
            "Run `main()`",
        ),
        *("Run `test_parse`", "Run `parse`", "I build it and run `make all`", "You can run `make all`"),
        *("Run `git show <commit>`", "Run `make a` or `make b`", "If it fails, run `make all`", "Run ls"),
        *(
            "To reproduce: run `make all`",
            "Make CI build and run `make all`",
            "Run `make all` and it crashes",
        ),
        *(
            "`make all` を実行するとエラーになる",
            "`make all` を実行しても直らない",
            "`make all` を実行しないで",
        ),
        *("## Steps to reproduce\n\n1. Run `make all`\n2. See the crash", "Please do not\nrun `make all`"),
        *(
            "To start the app, run `npm run dev`",
            "In CI, run `npm ci` before the tests",
            "Update the README to say: run `npm ci` and then run `npm start`",
        ),
        *("运行 `make all`，报错 KeyError", "执行 `make all` 出现错误", "运行 `make all` 没有反应"),
        *("不要运行 `make all`", "运行 `make all` 时报错", "我先运行 `make all`"),
    ],
)
def test_no_command_is_demanded(text):
    assert commands_to_run(text) == []


@pytest.mark.parametrize(
    ("required", "ran"),
    [
        ("ls -la", "ls   -la"),
        ("pytest -q", "cd x && pytest -x -q tests 2>&1 | tail"),
        ("pytest", "A=1 timeout 60 uv run python3 -m pytest"),
        ("python a.py", "(.venv/bin/python3 'a.py'>out)"),
        ("make && make test", "make\nmake test"),
        ("./a.sh", "bash a.sh"),
        ("pytest tests/", "pytest ./tests"),
        ("make test", "bash -c 'cd x; make test'"),
        ("make test", "cat > a <<E\nit's\nE\nmake test"),
    ],
)
def test_has_run(required, ran):
    assert has_run(required, iter(["pwd", ran]))


@pytest.mark.parametrize(
    "ran",
    [
        "echo 'make test'",
        "echo make test",
        "echo 'a; make test'",
        "# make test",
        "make",
        "make tests",
        "make test --help",
        "cat <<E\nmake test\nE",
    ],
)
def test_has_not_run(ran):
    assert not has_run("make test", [ran])


def test_of_a_huge_request_only_the_ends_are_read():
    pasted = "at `lib x` in lib.py\n" * 1000
    orders = [f"\nCreate {name}.md. Run `make {name}`.\n\n" for name in ("first", "middle", "last")]
    text = (pasted + "The end" + " of it" * 50 + ".").join(orders)
    assert files_to_create(text) == ["first.md", "last.md"]
    assert commands_to_run(text) == ["make first", "make last"]
