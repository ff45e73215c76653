# The error logs of web servers, which usually share a folder with their access logs.

- name: nginx_error
  description: nginx error log
  table: events
  narrows: [timestamped]
  types: {time: iso_time}
  regexes:
    - '(?P<time>[0-9]{4}/[0-9]{2}/[0-9]{2} [0-9:]{8}) \[(?P<level>[a-z]+)\] (?P<thread>[0-9]+#[0-9]+):<gap>(?P<message>.*)'
  samples:
    - line: '2024/03/05 10:00:00 [crit] 7#7: *1 upstream gone'
      time: 2024-03-05T10:00:00Z
      level: FATAL
      logged_level: crit
      thread: 7#7
      message: '*1 upstream gone'

- name: apache_error
  description: Apache 2.2 and 2.4 error log
  table: events
  types: {time: '%b %e %H:%M:%S%.f %Y'}
  regexes:
    - - '\[[A-Za-z]{3} (?P<time>[A-Za-z]{3} [ 0-9][0-9] [0-9:]{8}(?:\.[0-9]+)? [0-9]{4})\] '
      - '\[(?:(?P<logger>[0-9A-Za-z_-]*):)?(?P<level>[a-z]+[1-8]?)\]'
      - '(?: \[pid (?P<pid>[0-9]+)(?::tid (?P<thread>[0-9]+))?\])?'
      - '(?: \[(?:client|remote) (?P<client>[^ ]+)\])?<gap>(?P<message>.*)'
  samples:
    - line: '[Tue Mar 05 10:00:00 2024] [error] [client 192.0.2.1] File does not exist: /a'
      time: 2024-03-05T10:00:00Z
      level: ERROR
      client: 192.0.2.1
      message: 'File does not exist: /a'
    - line: '[Tue Mar  5 10:00:00.250000 2024] [core:trace3] [pid 7:tid 8] AH00094: Started'
      time: 2024-03-05T10:00:00.25Z
      level: TRACE
      logger: core
      pid: 7
      thread: '8'
      message: 'AH00094: Started'
