"""The code that an exported file carries, in both languages. The Python needs only the standard library."""
