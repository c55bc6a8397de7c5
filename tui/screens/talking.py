"""The part of the live screen that records a spoken question."""

from ...providers.request import Attachment
from ...race.config.setup import SPOKEN
from ..audio_devices import Microphone
from .prompting import Prompting


class Talking(Prompting):
    microphone: Microphone | None = None

    def is_command(self, key: str) -> bool:
        return self.microphone is not None or super().is_command(key)

    def action_talk(self, follow_up: bool) -> None:
        """Starts recording, or stops and sends it. Terminals report no key release, so this is a toggle."""
        if self.microphone:
            self.race(SPOKEN, self.bar.following_up, self.stop_recording())
            # The next thing to do is to talk again, and a space typed into the prompt would not.
            self.leave_prompt()
        elif not self.session.accepts_speech:
            self.show_message("No lane here listens. Add a realtime, live or voice: lane with ctrl+l.")
        else:
            self.stop_playing()
            with self.showing_errors():
                self.microphone = Microphone()
                follow_up = follow_up or self.bar.following_up
                self.leave_prompt()
                self.bar.following_up = follow_up and self.view.run is not None
        self.catch_up()

    def stop_recording(self) -> Attachment | None:
        microphone, self.microphone = self.microphone, None
        return microphone and microphone.stop()

    def on_unmount(self) -> None:
        self.stop_recording()
