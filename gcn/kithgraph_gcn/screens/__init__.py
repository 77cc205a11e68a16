"""The screens, which leave inputs out for what they hold. They see only the values that may be fitted on."""
