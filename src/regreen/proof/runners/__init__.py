"""What the test runner itself says ran and passed, however it was started."""
