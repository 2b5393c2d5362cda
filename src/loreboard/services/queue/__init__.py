"""The ranked queue, claims on its tasks, questions and each person's inbox."""
