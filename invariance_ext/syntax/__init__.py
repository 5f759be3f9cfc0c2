"""Model text to statements with source positions. Lark stays inside this package."""
