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
  types: {time: '%b %e %H:%M:%S%.f %Y', client_port: number}
  regexes:
    # In 2.4 the client has a port, and may stand after a source file or an error of the system.
    - - &start >-
        \[[A-Za-z]{3} (?P<time>[A-Za-z]{3} [ 0-9][0-9] [0-9:]{8}(?:\.[0-9]+)? [0-9]{4})\]
        \[(?:(?P<logger>[0-9A-Za-z_-]*):)?(?P<level>[a-z]+[1-8]?)\]
      - &process ' \[pid (?P<pid>[0-9]+)(?::tid (?P<thread>[0-9]+))?\]'
      - &client ' \[(?:client|remote) (?P<client>[0-9.]+|[^ ]+?)(?::(?P<client_port>[0-9]{4,5}))?\]'
      - '<gap>(?P<message>.*)'
    - [*start, *process, ' (?P<message>(?:[^ (]+\([0-9]+\):|(?:[^ (]+\([0-9]+\): )?\([^)]*\)[^\[]*:)', *client, '.*)']
    - [*start, '(?:', *process, ')?(?: \[(?:client|remote) (?P<client>[^ ]+)\])?<gap>(?P<message>.*)']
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
    - line: '[Tue Mar 05 10:00:00.250000 2024] [core:error] [pid 7] (13)Permission denied: [client 192.0.2.1:5000] AH00035: denied'
      client: 192.0.2.1
      client_port: 5000
      message: '(13)Permission denied: [client 192.0.2.1:5000] AH00035: denied'
    - {line: '[Tue Mar 05 10:00:00 2024] [core:info] [pid 7] [client 2001:db8::1:50000] Gone', client: '2001:db8::1', message: Gone}

- name: haproxy_error
  description: HAProxy's failed connections, and its own messages
  table: events
  types: {client_port: number}
  levels: {'': ERROR}
  regexes:
    - '(?P<client><ip>):(?P<client_port>[0-9]+) \[(?P<time><clf_time>)\] (?P<logger>[^ /]+/[^ ]+): (?P<message>.*)'
    # On standard error, with no stamp. Before 2.4 the day of the year and the time stand there.
    - '\[(?P<level>NOTICE|WARNING|ALERT)\] +(?:(?P<day_and_time>[0-9]{3}/[0-9]{6}) )?\((?P<pid>[0-9]+)\) : (?P<message>.*)'
  samples:
    - {line: '192.0.2.1:35652 [05/Mar/2024:10:00:00.791] tls/1: SSL handshake failure', level: ERROR, logger: tls/1}
    - {line: '[WARNING]  (27155) : Exiting Master process...', level: WARN, pid: 27155}

- name: envoy_error
  description: Envoy's own messages
  table: events
  types: {time: iso_time}
  regexes:
    - '\[(?P<time><iso_time>)\]\[(?P<thread>[0-9]+)\]\[(?P<level>[a-z]+)\]\[(?P<logger>[^\]]*)\]<gap>(?P<message>.*)'
  samples:
    - {line: '[2024-03-05 10:00:00.250][1][warning][config] [a.cc:7] closed', level: WARN, logger: config}

- name: squid_error
  description: Squid's cache.log
  table: events
  types: {time: iso_time}
  regexes:
    - - '(?P<time>[0-9]{4}/[0-9]{2}/[0-9]{2} [0-9:.]+)(?: (?P<thread>kid[0-9]+))?\|'
      - '(?: (?P<level>WARNING|ERROR|FATAL):)?<gap>(?P<message>.*)'
  samples:
    - {line: '2024/03/05 10:00:00| Process Roles: master worker', level: null, message: 'Process Roles: master worker'}
    - {line: '2024/03/05 10:00:00 kid1| WARNING: no disk', level: WARN, thread: kid1}
