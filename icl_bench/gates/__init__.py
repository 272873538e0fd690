"""The two checks for CI. Each gives its faults as sentences, and passes if there are none."""
