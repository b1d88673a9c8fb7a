"""Tries the judge on a harmless meme, for `doctor`."""

import time
from io import BytesIO
from typing import Literal

from PIL import Image

from memesift.home import Home
from memesift.inputs.memes import decode_meme
from memesift.judge.protocol import Judge
from memesift.schema.submission import Submission


def check_judge(home: Home, judge: Judge) -> tuple[Literal["ok", "warning"], str]:
    """Raises the judge's error if it gives no answer. The request is not counted in the day's budget."""
    Image.linear_gradient("L").save(file := BytesIO(), "PNG")
    meme, began = decode_meme(Submission(image=file.getvalue(), text="Good morning")), time.monotonic()
    answer, status = judge.ask(home.policies.all()[0], meme), home.judging.status()
    source = "log-probabilities" if answer.from_logprobs else "a stated confidence, as it gives no log-probabilities"
    found = (
        f"{judge.model} answers in {time.monotonic() - began:.1f} s, with {source}. "
        f"{status.spent:,} of today's {home.settings.judge_per_day:,} requests are used."
    )
    if status.failures:
        return "warning", f"{found} The service's requests fail, {status.failures} in a row: {status.problem}"
    if answer.violates:
        return "warning", f"{found} It finds a grey picture that says 'Good morning' hateful. Try a larger model."
    return "ok", found
