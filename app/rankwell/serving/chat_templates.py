"""From text in a policy's chat template, as RL trainers send it, back to a prompt and a response."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from rankwell.core.errors import UserError
from rankwell.formats import limits
from rankwell.formats.rows import Message
from rankwell.serving import asking
from rankwell.serving.asking import Group

_SPECIAL = re.compile(r"<\|\w+\|>")
_FILLER = rf"(?:\s|{_SPECIAL.pattern}|</?s>|<pad>|<unk>|\[PAD\])"  # BOS, EOS and padding
_TORN = 3  # characters at the start of a text, which a cut between tokens may have garbled
_NO_THOUGHTS = "<think>\n\n</think>\n\n"  # Qwen3's template opens the reply with this when thinking is off


@dataclass(frozen=True)
class Template:
    title: str
    header: str  # with %s for the role
    end: str
    added: str  # a pattern for what the template itself puts at the start of the system message

    def turns(self, text: str, most: int = limits.TURNS + 1) -> tuple[bool, list[Message]]:
        """Whether the text begins with a turn, and its turns. A header opens one only right after another has ended."""
        header = re.escape(self.header) % r"(\w+)"
        opening = re.match(rf"(?:(?!{header}){_FILLER})*+{header}", text)
        rest = text[opening.end() :] if opening else text
        first, *parts = re.split(rf"{re.escape(self.end)}\s*+{header}", rest, maxsplit=most - 1)
        if opening:
            parts = [opening[2], first, *parts]
        turns = zip(parts[::2], parts[1::2], strict=True)
        return bool(opening), [Message(role=role.replace("ipython", "tool"), content=said) for role, said in turns]


_CHATML = Template(
    "ChatML",
    "<|im_start|>%s\n",
    "<|im_end|>",
    r"You are (a helpful AI assistant named SmolLM, trained by Hugging Face"
    r"|Qwen, created by Alibaba Cloud\. You are a helpful assistant\.)\Z",
)
TEMPLATES = {
    "chatml": _CHATML,
    # Apart from the rest, since with any other policy this system message is one that somebody wrote.
    "qwen2": replace(_CHATML, title="Qwen2", added=r"You are a helpful assistant\.?\Z"),
    "llama3": Template(
        "Llama 3",
        "<|start_header_id|>%s<|end_header_id|>\n\n",
        "<|eot_id|>",
        r"Cutting Knowledge Date: .*\nToday Date: .*\n\n",
    ),
}


def named(name: str) -> Template:
    if name not in TEMPLATES:
        raise UserError("That is not a known chat template. Use one of %(names)s.", names=", ".join(TEMPLATES))
    return TEMPLATES[name]


def read(template: Template, text: str, prompt: str = "") -> Group:
    """`prompt` is the text that the policy was given, where the trainer sends that too."""
    is_whole, turns = template.turns(text)
    replies = [place for place, turn in enumerate(turns) if turn["role"] == "assistant"]
    if replies and replies[-1] < len(turns) - 1 < limits.TURNS:  # the policy ran on into a turn of the user's
        _, turns = template.turns(text, replies[-1] + 1)
    with suppress(UserError):
        *given, _ = _checked(template, *template.turns(prompt))
        if (written := _written_after(template, prompt, text)) is not None:
            is_whole, turns = True, [*given, Message(role="assistant", content=written)]
        elif is_whole and given:  # decoding has changed the prompt's spaces, but not its number of turns
            _, turns = template.turns(text, len(given) + 1)
    *messages, reply = _checked(template, is_whole, turns)
    return asking.group(_as_written(template, messages), [_response(template, reply["content"])])


def _written_after(template: Template, prompt: str, text: str) -> str | None:
    """The reply, if the text opens with the prompt or, as OpenRLHF cuts a long one, with its end.

    Whatever comes after that is the policy's, even if it looks like more turns.
    """
    header = template.header % "assistant"
    prompt = prompt[: prompt.rfind(header) + len(header)]
    ends = [found.end() for found in islice(re.finditer(re.escape(header), text), prompt.count(header))]
    opening = re.match(f"{_FILLER}*+", text)
    start = (opening.end() if opening else 0) + _TORN
    return next((text[end:] for end in reversed(ends) if prompt.endswith(text[start:end])), None)


def _checked(template: Template, is_whole: bool, turns: list[Message]) -> list[Message]:
    if not is_whole:
        raise UserError(
            "It does not begin with a %(template)s turn (%(header)s). Name the policy's chat template in the URL, "
            "and have the trainer apply that template, keep special tokens, and leave prompts uncut.",
            template=template.title,
            header=(template.header % "user").strip(),
        )
    if turns[-1]["role"] != "assistant":
        raise UserError("It does not end with the assistant's turn. Send the prompt together with its response.")
    return turns


def _as_written(template: Template, messages: list[Message]) -> list[Message]:
    if messages and messages[0]["role"] == "system" and (added := re.match(template.added, messages[0]["content"])):
        own = messages[0]["content"][added.end() :]
        return [Message(role="system", content=own), *messages[1:]] if own else messages[1:]
    return messages


def _response(template: Template, written: str) -> str:
    """Without special tokens, as TRL decodes it: with them, a policy could forge turns for the reward model to read."""
    pieces = written.removeprefix(_NO_THOUGHTS).split(template.end)
    while len(pieces) > 1 and re.fullmatch(f"{_FILLER}*+", pieces[-1]):
        pieces.pop()
    return _SPECIAL.sub(" ", _SPECIAL.sub("", "".join(pieces)))  # taking one out may join the halves of another
