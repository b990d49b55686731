"""From a task's name or a user's table to the numbers that engines train on."""
