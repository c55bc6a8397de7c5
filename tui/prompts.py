"""Prompts that each show a different side of a race."""

READY_PROMPTS = (
    "Why is the sky blue?",
    "Write a haiku about waiting for a train.",
    "Explain how a hash table works, in one paragraph, to a twelve-year-old.",
    "Write a Python function that checks whether a string is a palindrome, with two tests.",
    "A train leaves at 9:40 and arrives at 13:05. How long is the trip? Think it through.",
    "Compare tea and coffee in a Markdown table with four rows.",
    "Translate into French, German and Chinese: The meeting has moved to Thursday.",
    "Tell a story of about 300 words in which a lighthouse keeper gets a letter.",
    "Answer in one word: what is the capital of Australia?",
)
