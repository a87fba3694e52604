"""What an applicant is told about an unfavorable decision."""
