"""How speaking styles differ, what they cost a model, and prompts that elicit them."""
