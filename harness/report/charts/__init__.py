"""Small SVG charts, as wide as a phone, that sit side by side on a larger screen."""
