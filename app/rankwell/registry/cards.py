"""A version's model card. The trainer writes how to use the model, and the app adds its data and its accuracy."""

from contextlib import suppress
from pathlib import Path

from rankwell.projects.projects import Project
from rankwell.registry.evaluation import ENOUGH_TEST_PROMPTS, TestFigures
from rankwell.registry.versions import DataAccount, Version

NAME = "README.md"


def complete(model: Path, project: Project, data: DataAccount, test: TestFigures | None) -> None:
    sentences = [f"It was trained on {data['used']['train']:,} preferences."]
    if project.is_sample:
        sentences.append("They are from Rankwell's sample project, whose data is synthetic and model-labelled.")
    if test and test["prompts"] >= ENOUGH_TEST_PROMPTS:
        sentences.append(
            "On {pairs:,} pairs of prompts that it never saw, its accuracy is {accuracy:.1%} (95% interval {low:.1%} "
            "to {high:.1%}); always picking the longer response gives {length_baseline:.1%}.".format_map(test)
            + (" That test rests on a model's labels." if test["model_labelled"] else "")
        )
    else:
        sentences.append("There was too little test data to measure its accuracy.")
    with (model / NAME).open("a", encoding="utf-8") as card:
        card.write(f"\n## Data and accuracy\n\n{' '.join(sentences)}\n")


def text(home: Path, version: Version) -> str:
    """Without its front matter. That of a pruned version lies beside where the model was."""
    for folder in (version.model_folder(home), version.folder(home)):
        with suppress(OSError):
            return (folder / NAME).read_text("utf-8").partition("\n---\n")[2]
    return ""
