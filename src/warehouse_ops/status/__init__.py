"""What `status` reads, and how it prints it."""
