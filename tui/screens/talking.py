"""The part of the live screen that records a spoken question."""

from ...providers.request import Attachment
from ...race.config.setup import SPOKEN
from ..audio_devices import Microphone
from .prompting import Prompting


class Talking(Prompting):
    microphone: Microphone | None = None

    def is_command(self, key: str) -> bool:
        can_talk = self.microphone or (self.session.accepts_speech and not self.prompt.text)
        return bool(can_talk and key == "space") or super().is_command(key)

    def action_talk(self, follow_up: bool) -> None:
        """Starts recording, or stops and sends it. Terminals report no key release, so this is a toggle."""
        if self.microphone:
            self.race(SPOKEN, self.bar.following_up, self.stop_recording())
        elif not self.session.accepts_speech:
            self.show_message("No lane here listens. Add a realtime, live or voice: lane with ctrl+l.")
        else:
            self.stop_playing()
            with self.showing_errors():
                self.microphone = Microphone()
                self.bar.following_up |= follow_up and self.view.run is not None
        self.catch_up()

    def stop_recording(self) -> Attachment | None:
        microphone, self.microphone = self.microphone, None
        return microphone and microphone.stop()

    def on_unmount(self) -> None:
        self.stop_recording()
