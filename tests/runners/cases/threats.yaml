threats: [threats, --input, "{logs}", --crawler_ranges, googlebot=66.249.64.0/19, --blocklist, nginx]
