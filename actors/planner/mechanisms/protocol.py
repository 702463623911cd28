"""The coding protocol, in each language that a request can be in."""

from p4proto.base import Language

PROTOCOL: dict[Language, str] = {
    "en": (
        "Read a file before you change it, and change only what the task needs. Do not weaken tests. "
        "When the task is done, send finish; the checks then run. If it cannot be done, send give_up."
    ),
    "ja": (
        "ファイルは変更する前に読み、必要な箇所だけを変更してください。テストを弱めてはいけません。"
        "完了したら finish を送ります。その後チェックが実行されます。できない場合は give_up を送ります。"
        "回答は日本語で書いてください。"
    ),
    "zh": (
        "修改文件前先读取它，只改任务需要的部分。不要削弱测试。"
        "完成后发送 finish，随后会运行检查。无法完成时发送 give_up。请用中文回答。"
    ),
}

CONTRACT_FIRST: dict[Language, str] = {
    "en": "Before your first change, send task_contract.",
    "ja": "最初の変更の前に task_contract を送ってください。",
    "zh": "第一次修改之前，先发送 task_contract。",
}
