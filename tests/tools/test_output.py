import json

from onetime_tools import output

HOSTILE = "a\x1b[2J\x1b]8;;x\x07\x9b1m\r\x7f\u202eb"


def test_nothing_that_is_printed_can_command_the_terminal(capsys):
    output.console.print(HOSTILE, style="red")
    output.errors.print(HOSTILE)
    output.print_facts({HOSTILE: HOSTILE, "list": [HOSTILE]})
    output.print_table([{HOSTILE: HOSTILE}])

    shown = "".join(capsys.readouterr())
    assert shown.replace("\n", "").isprintable()
    assert shown.startswith(r"a\x1b[2J\x1b]8;;x\x07\x9b1m\r\x7f\u202eb")


def test_json_keeps_the_value_and_stays_text(capsys):
    output.print_json({"name": HOSTILE + "김\n"})

    shown = capsys.readouterr().out
    assert shown.replace("\n", "").isprintable()
    assert json.loads(shown) == {"name": HOSTILE + "김\n"}


def test_a_table_in_a_pipe_keeps_its_words_whole(capsys):
    output.print_table([dict.fromkeys("abcd", "failed_logins_per_login_and_source")])

    assert capsys.readouterr().out.split()[4:] == ["failed_logins_per_login_and_source"] * 4
