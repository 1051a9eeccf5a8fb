#!/usr/bin/env python3
"""Opens the report of a corpus full of HTML in headless Chromium, and clicks through it."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

HOSTILE = [
    "The <script>document.title = 1</script> tag is a bright idea.",
    "A small <img src=x onerror=document.title=2> picture &amp; a big </p></div> frame.",
]


def make_report(lexsub: str, folder: Path) -> Path:
    records = [json.dumps({"text": text}) for text in HOSTILE] + ["{<b>broken"]
    (folder / "<i>.jsonl").write_text("\n".join(records))
    for command in [
        "run --input <i>.jsonl --method ngram --out old",
        "run --input <i>.jsonl --method fast --out <u>new",
        "report <u>new --previous old --out report.html",
    ]:
        subprocess.run([lexsub, *command.split()], cwd=folder, check=True, capture_output=True)
    return folder / "report.html"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lexsub", default="lexsub")
    parser.add_argument("--chromium", default=shutil.which("chromium"))
    parser.add_argument("--screenshot", type=Path)
    options = parser.parse_args()
    complaints: list[str] = []
    requested: list[str] = []
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        address = make_report(options.lexsub, Path(folder)).as_uri()
        page = playwright.chromium.launch(executable_path=options.chromium).new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requested.append(request.url))
        page.goto(address)

        expect(page).to_have_title("lexsub: <u>new")
        for text in [*HOSTILE, "<i>.jsonl:3"]:
            expect(page.locator("body")).to_contain_text(text)
        expect(page.locator("script")).to_have_count(1)
        expect(page.locator("img, u")).to_have_count(0)
        shown = page.locator(".panel:visible")
        expect(shown).to_have_count(0)
        for word in ["idea", "bright"]:
            page.get_by_role("button", name=word).click()
            expect(shown).to_have_count(1)
            expect(shown).to_contain_text(word)
        expect(shown).to_contain_text("brilliant")
        if not shown.locator("i").first.get_attribute("title"):
            complaints.append("a feature has no meaning")
        if options.screenshot:
            page.screenshot(path=options.screenshot, full_page=True)
    complaints += [f"requested {url}" for url in requested if url != address]
    if complaints:
        sys.exit("\n".join(complaints))
    print("The report made no request, logged nothing, and shows the corpus as text.")


if __name__ == "__main__":
    main()
