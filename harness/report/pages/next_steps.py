"""The parts of a report that tell the reader what to run."""

from harness.common.units import format_number
from harness.records.run import Status
from harness.report.document import Block, Code, Paragraph, Section
from harness.report.wording.advice import Advice
from harness.report.wording.commands import Commands
from harness.report.wording.explanation import Explanation
from harness.report.wording.network import kind_of
from harness.report.wording.recipe import loading_script, training_script
from harness.verdict.results import Results, is_of_this_release

_BY_THE_CLOCK = ("max_seconds", "budget", "interrupted")


def next_steps(study: Results, words: Explanation, commands: Commands) -> list[Block]:
    """How to use the model, and how to take the verdict further."""
    blocks: list[Block] = []
    advice = words.advice
    if command := commands.predict():
        sentence = "To predict, run this with your new rows in place of the study's own table:"
        advice = [Advice(sentence, command), *advice]
    elif study.card:
        sentence, script = loading_script(study)
        blocks += [Paragraph(sentence, has_code=True), Code(script, "python")]
    for sentence, command in advice:
        blocks += [Paragraph(sentence), *([Code(command, "sh")] if command else [])]
    return [Paragraph("What to do next, in the study's folder", "label"), *blocks] if blocks else []


def training_sections(study: Results) -> list[Section]:
    """A script that repeats a typical run of the pick."""
    runs = study.runs[study.runs["algorithm"] == study.pick]
    runs = runs[runs["status"] == Status.OK].sort_values("epr", kind="stable")
    if runs.empty or not (script := training_script(study, run := runs.iloc[len(runs) // 2])):
        return []
    text = "Run in the study's folder, this trains as a typical repeat did"
    is_exact = is_of_this_release(study.environment) and run["stop_reason"] not in _BY_THE_CLOCK
    text += f", and prints its error of {format_number(run['epr'], 4)}." if is_exact else "."
    if not study.settings.names_its_data:
        text += " `data` stands for what you gave to `compare`: the table, or the pair `(x, y)`."
    if kind_of(study.environment) == "table":
        text += (
            " `repeat` holds the rows, split, encoded and scaled as in the study, and"
            " `repeat.predict(network, table)` predicts in your own units."
        )
    blocks: list[Block] = [Paragraph(text, has_code=True), Code(script, "python")]
    return [Section(f"To train with {study.pick} yourself", blocks)]
