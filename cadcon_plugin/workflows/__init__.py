"""What a user does in one step. A workflow only composes the packages below it."""
