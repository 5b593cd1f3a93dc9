"""The app: pages rendered from the views. It holds no state or rule of its own."""
