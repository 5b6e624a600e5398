"""`onetime preview`, and brands in a team's file."""

import pytest

from onetime.wording.texts import CATALOGUE
from onetime_tools.command.team_file import TeamFile
from tests.support.brands import PARTNER_HASH, TWO_BRANDS, logo_in, write_files
from tests.support.command import onetime


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    write_files(tmp_path)
    settings = TWO_BRANDS.replace("[brands.", "[policy.brands.")
    (tmp_path / "onetime.toml").write_text(settings, "utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_preview_has_every_text_of_the_brand_in_the_language():
    items = onetime("preview", "--brand", "partner", "--locale", "ko", "--json").json["items"]

    by_name = {item["name"].partition(":")[0]: item for item in items}
    assert CATALOGUE.keys() - by_name.keys() == {"duration", "link_mail"}  # Parts of others.
    assert {item["locale"] for item in items} == {"ko"}
    assert all(logo_in(item["html"]).size == (64, 64) for item in items if item["html"])
    assert by_name["code_mail"]["sender"] == "오크 프로 <hello@oak.example>"
    sms = by_name["code_sms"]
    assert sms["text"] == f"[오크 프로] 인증번호 407139\n{PARTNER_HASH}"
    assert (sms["length"], sms["encoding"], sms["segments"]) == (31, "UCS-2", 1)


def test_preview_lists_each_sms_and_writes_one_page(folder):
    result = onetime("preview", "--out", "all.html")

    assert ["code_sms", "en", "53", "GSM-7", "1"] in map(str.split, result.output.splitlines())
    assert (folder / "all.html").read_text("utf-8").count("<iframe ") == 33


def test_preview_says_where_the_name_does_not_fit(folder):
    (folder / "long.toml").write_text(f'brands.default.name = "{"가" * 30}"', "utf-8")

    items = onetime("preview", "--policy", "long.toml", "--locale", "ko", "--json").json["items"]

    notes = {item["name"]: item["note"] for item in items}
    assert (notes["temporary_password_sms"], notes["phone_replaced_sms"]) == (
        None,
        "The name is changed to fit.",
    )


def test_a_brand_outside_the_policy_is_told_where_it_belongs(folder):
    (folder / "onetime.toml").write_text('[brands.default]\ncolor = "#000"')

    assert onetime("preview").output.endswith("It belongs under [policy.brands].")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--brand", "nobody"], "It has default, partner."),
        (["--locale", "Japanese"], "such as ja"),
        (["--out", "nowhere/all.html"], "cannot be written"),
    ],
)
def test_preview_names_what_is_wrong(arguments, cause):
    result = onetime("preview", *arguments)

    assert (result.status, cause in result.output) == (1, True)


def test_a_policy_files_logo_is_found_beside_it(folder):
    (folder / "more").mkdir()
    (folder / "wide.png").replace(folder / "more/other.png")
    (folder / "more/policy.toml").write_text('brands.default.logo = "other.png"')
    (folder / "onetime.toml").unlink()

    items = onetime("preview", "--policy", "more/policy.toml", "--json").json["items"]

    assert logo_in(items[0]["html"]).size == (400, 100)


@pytest.mark.parametrize("command", ["preview", "dev"])
def test_a_fault_in_a_file_of_more_settings_names_that_file(folder, command):
    (folder / "more.toml").write_text('brands.partner.color = "yellow"')

    result = onetime(command, "--policy", "more.toml")

    assert result.output.startswith("The policy in more.toml is refused: brands.partner.color")


def test_a_bad_file_stops_the_deploy_before_aws_is_asked(folder):
    (folder / "square.png").write_text("no image")

    result = onetime("deploy", "--yes")

    assert result.output.startswith(
        "onetime.toml: policy.brands.partner.logo: square.png: it is not"
    )


def test_the_deploy_lets_the_stack_send_from_each_brands_address():
    assert TeamFile.read().target(None).all_parameters()["BrandSenders"] == "hello@oak.example"
