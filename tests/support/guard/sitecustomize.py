"""Installs the loopback guard in the tests' child processes: Python imports this file as it starts."""

import loopback_guard

loopback_guard.install()
