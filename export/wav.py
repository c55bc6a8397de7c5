"""Spoken replies as one WAV file."""

from ..common.errors import InputError
from ..common.extras import missing
from ..common.text import lane_letter
from ..providers.audio.pcm import SAMPLE_BYTES, encode_wav
from ..race.metrics.audio_playout import Speech
from ..race.runs.load_run import LoadRun
from ..race.runs.playback import Playback
from ..race.runs.race_run import RaceRun
from .options import ExportOptions

PAUSE_S = 1


def export(playback: Playback, options: ExportOptions) -> bytes:
    """Each lane's latest reply, one after another, or only the reply of `options.lane`."""
    run, lane = playback.final, options.lane
    if isinstance(run, LoadRun):
        raise InputError("A load test has no speech to export.")
    if options.numbers_only:
        raise InputError("A .wav file holds the replies themselves, so it cannot be numbers only.")
    replies = [speech for index in _matching_lanes(run, lane) if (speech := _latest_reply(run, index))]
    if not replies:
        raise InputError(f"{f'Lane {lane}' if lane else 'This run'} has no spoken reply to export.")
    rate = max(speech.rate for speech in replies)
    return encode_wav(
        bytes(PAUSE_S * rate * SAMPLE_BYTES).join(_resampled(each, rate) for each in replies), rate
    )


def _matching_lanes(run: RaceRun, lane: str | None) -> list[int]:
    named = [
        i for i, name in enumerate(run.names) if lane in (None, name, lane_letter(i), lane_letter(i).lower())
    ]
    if not named:
        letters = ", ".join(map(lane_letter, range(len(run.names))))
        raise InputError(f"There is no lane {lane!r} in this run. Give its name, or its letter: {letters}.")
    return named


def _latest_reply(run: RaceRun, lane: int) -> Speech | None:
    return next(filter(None, (round_.traces[lane].speech for round_ in reversed(run.rounds))), None)


def _resampled(speech: Speech, rate: int) -> bytes:
    if speech.rate == rate:
        return speech.pcm
    try:
        import numpy
        import soxr
    except ImportError:
        raise InputError(missing("Joining replies of different sample rates", "voice")) from None
    return soxr.resample(numpy.frombuffer(speech.pcm, "<i2"), speech.rate, rate).tobytes()
