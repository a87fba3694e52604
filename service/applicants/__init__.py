"""All that is held about one applicant: finding it, exporting it and erasing it."""
