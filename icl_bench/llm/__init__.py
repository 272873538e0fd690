"""Prompt -> reply: requests, cassettes and the endpoint. The only code that knows openai or vcrpy."""
