"""Spoken calls as one WAV file."""

from typing import NamedTuple

from ..common.errors import InputError
from ..common.extras import missing
from ..providers.audio.pcm import FULL_SCALE, SAMPLE_BYTES, encode_wav
from ..providers.audio.playout import Speech
from ..providers.audio.user_speech import decoded
from ..race.config.judge_and_incumbent import lane_named
from ..race.runs.load_run import LoadRun
from ..race.runs.playback import Playback
from ..race.runs.race_run import RaceRun, Round
from .options import ExportOptions

PAUSE_S = 1
_BEFORE_NEXT_TURN_S = 0.4


class _Clip(NamedTuple):
    at: float
    pcm: bytes
    rate: int

    @property
    def ends_at(self) -> float:
        return self.at + len(self.pcm) / SAMPLE_BYTES / self.rate


def export(playback: Playback, options: ExportOptions) -> bytes:
    """Each lane's latest call, one after another, or only those of `options.lane` and `options.round`."""
    run, lane = playback.final, options.lane
    if isinstance(run, LoadRun):
        raise InputError("A load test has no speech to export.")
    if options.numbers_only:
        raise InputError("A .wav file holds the replies themselves, so it cannot be numbers only.")
    chosen = options.round_of(run)
    clips: list[_Clip] = []
    for index in range(len(run.names)) if lane is None else [lane_named(lane, run.header.lanes)]:
        rounds = [chosen] if chosen else _latest_call(run, index)
        if any(_replies(each, index) for each in rounds):
            clips += _call(run, rounds, index, _end_of(clips) + PAUSE_S if clips else 0)
    if not clips:
        raise InputError(f"{f'Lane {lane}' if lane else 'This run'} has no spoken reply to export.")
    return _mixed(clips)


def _replies(round_: Round, lane: int) -> list[Speech]:
    return [step.speech for step in round_.traces[lane].every_step if step.speech]


def _latest_call(run: RaceRun, lane: int) -> list[Round]:
    rounds = [each for each in run.rounds if _replies(each, lane)][-1:]
    while rounds and rounds[0].previous:
        rounds.insert(0, rounds[0].previous)
    # A last "mm-hmm" has no reply of its own.
    return rounds + [each for each in run.rounds if rounds and each.previous is rounds[-1]][:1]


def _end_of(clips: list[_Clip]) -> float:
    return max(clip.ends_at for clip in clips)


def _call(run: RaceRun, rounds: list[Round], lane: int, begins_at: float) -> list[_Clip]:
    """The caller and the lane, with the waits and overlaps that there were."""
    clips: list[_Clip] = []
    playing: tuple[int, float] | None = None
    """The last reply's clip, and when its first audio came."""
    for round_ in rounds:
        trace, replies = round_.traces[lane], _replies(round_, lane)
        at, spoke = _end_of(clips) + _BEFORE_NEXT_TURN_S if clips else begins_at, trace.spoke
        if playing and spoke and spoke.into_s is not None:
            at, cut = playing[1] + spoke.into_s, clips[playing[0]]
            if trace.yielding and (played_s := trace.yielding.played_s) is not None:
                clips[playing[0]] = cut._replace(pcm=cut.pcm[: int(played_s * cut.rate) * SAMPLE_BYTES])
        # Where the caller's speech was not kept, the call begins with the reply.
        origin = (replies[0].first_at or 0) if replies else 0
        if spoke and (file := run.header.recordings.get(round_.question.key)):
            rate = replies[0].rate if replies else 24_000
            clips.append(_Clip(at, decoded(file, rate).pcm, rate))
            origin = (trace.sent_at or trace.spoke_at + spoke.seconds) - spoke.seconds
        for speech in replies:
            playing = len(clips), at + (speech.first_at or 0) - origin
            clips.append(_Clip(at + speech.time_of(0) - origin, speech.pcm, speech.rate))
    return clips


def _mixed(clips: list[_Clip]) -> bytes:
    rate = max(clip.rate for clip in clips)
    whole = bytearray()
    for clip in sorted(clips):
        start = round(clip.at * rate) * SAMPLE_BYTES
        if clip.rate == rate and start >= len(whole):
            whole += bytes(start - len(whole)) + clip.pcm
            continue
        try:
            import numpy
            import soxr
        except ImportError:
            raise InputError(missing("Mixing these replies", "voice")) from None
        samples = soxr.resample(numpy.frombuffer(clip.pcm, "<i2"), clip.rate, rate)
        whole += bytes(max(start + samples.nbytes - len(whole), 0))
        under = numpy.frombuffer(whole[start : start + samples.nbytes], "<i2").astype(int)
        mixed = (under + samples).clip(-FULL_SCALE, FULL_SCALE - 1).astype("<i2")
        whole[start : start + samples.nbytes] = mixed.tobytes()
    return encode_wav(bytes(whole), rate)
