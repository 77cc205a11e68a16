"""The screens, which leave inputs out because of their values. They see only the target's training values."""
