"""What is asked: published, synthetic and users' own tasks."""
