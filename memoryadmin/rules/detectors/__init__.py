"""Finding bad memories in Russian and English text, locally and in linear time."""

# Raise it when a change to the detectors should make every store be scanned again.
REVISION = 3
