import subprocess
import sys

import pytest

from p4proto.text import UndecodableError, decode

WORDS = {
    "cp932": "こんにちは 設定 日本語 テスト 潮見表 表示 名前 価格 東京 合計を計算する はい 終了 ソース "
    "売上,数量 初期化処理 ①番目 あ 注意：削除しないこと 山田太郎 温度 失敗 挨拶 髙橋 合計 "
    "件数 作成 更新 検索 住所 備考 商品名 在庫 関数 戻り値 大阪 晴れ りんご メモ 予定表",
    "cp1252": "café naïve Müller größe año señor déjà élève façade £5 ©2020 25°C São Ångström über ¿Qué? "
    "crème résumé José Zürich Straße ação été garçon Ærø «oui» École it’s",
    "gb18030": "你好世界 读取配置文件 计算总数 初始化",
    "euc_jp": "こんにちは ファイルを読み込む",
    "utf-16-le": "tide-table Müller",
    "utf-16-be": "tide-table Müller",
}
FILES = [
    "{}",
    "{}\n",
    "# {}\nx = 1\n",
    'name = "{}"\r\n',
    "import os\n" * 100 + "# {}\n" + "x = f(y)\n" * 100,
]


@pytest.mark.parametrize("encoding", WORDS)
def test_a_single_word_is_enough(encoding):
    texts = [file.format(word) for word in WORDS[encoding].split() for file in FILES]
    assert [decode(text.encode(encoding)).text for text in texts] == texts


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "prix à payer\n"),
        ("cp932", "".join(f"total_{n} = {n}  # 合計\n" for n in range(500))),
        (
            "utf-8",
            "# Règles du projet\0\n\nKeep the café module small, and run the tests before you finish.\n"
            + "x = 1\n" * 9,
        ),
        ("cp1251", "# Не удалось прочитать файл с настройками программы\n"),
        ("cp949", "# 설정 파일을 읽을 수 없습니다. 경로를 다시 확인하세요\n"),
        ("cp1252", "# L'élève a déjà préparé le café à côté de la fenêtre.\n" * 20),
        ("cp1252", "# Die Größe der Datei überschreitet das zulässige Maß.\n" * 20),
        ("cp932", "# 設定ファイルを読み込めませんでした。パスを確認してください。\n" * 20),
    ],
)
def test_sentences(encoding, text):
    assert decode(text.encode(encoding)).text == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["", "潮\r\n見\r"])
def test_a_byte_order_mark_is_set_apart(encoding, text):
    assert decode(f"\ufeff{text}".encode(encoding)) == (text, encoding, "\ufeff".encode(encoding))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (bytes(range(256)), "binary"),
        (b"\0" * 64, "binary"),
        (b"\xef\xbb\xbfa\ncaf\xe9\n", "line 2"),
        (b"\xff\xfea\0b", "utf-16-le"),
        (b"\xbd", "ambiguous"),  # ½ in Latin-1, ｽ in Shift_JIS
    ],
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(UndecodableError, match=cause):
        decode(data)


def test_utf8_needs_no_detector():
    program = "import sys, p4proto.text as t; t.decode('é'.encode()); print('chardet' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"False\n"
