"""From open alerts to messages: routes say who hears, news what is new, and message words it."""
