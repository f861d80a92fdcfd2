"""Controls, forms, dialogs and the theme."""
