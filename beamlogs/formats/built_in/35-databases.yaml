# Database servers.

- name: postgresql
  description: PostgreSQL's csvlog, and any log_line_prefix that starts with the time
  table: events
  narrows: [labelled_time, python, timestamped]
  types: {time: zoned_time, client_port: number}
  levels: &levels
    {LOG: INFO, DEBUG1: DEBUG, DEBUG2: DEBUG, DEBUG3: DEBUG, DEBUG4: DEBUG, DEBUG5: DEBUG,
     DETAIL: INFO, HINT: INFO, QUERY: INFO, CONTEXT: INFO, LOCATION: INFO, STATEMENT: INFO}
  regexes:
    # The default, and Debian's, which adds the user and the database.
    - - '(?P<time><zoned_time>) \[(?P<pid>[0-9]+)(?:-(?P<session_line>[0-9]+))?\] (?:(?P<user>[^ @]*)@(?P<database>[^ ]*) )?'
      - &message '(?P<level>DEBUG[1-5]?|INFO|NOTICE|WARNING|ERROR|LOG|FATAL|PANIC|DETAIL|HINT|QUERY|CONTEXT|LOCATION|STATEMENT):  (?P<message>.*)'
    # Amazon RDS.
    - ['(?P<time><zoned_time>):(?:(?P<client>[^ (]+)\((?P<client_port>[0-9]+)\)|\[local\])?:(?P<user>[^ @]*)@(?P<database>[^ :]*):\[(?P<pid>[0-9]+)\]:', *message]
    # Syslog's lines are numbered, and some packages for Red Hat put the stamp in angle brackets.
    - - '(?:\[(?P<sequence>[0-9]+(?:-[0-9]+)?)\] |< ?)?(?P<time><zoned_time>)(?: ?> ?|[ :])'
      # A word in capitals would be the level of an application that quotes the database's error.
      - &session '(?:\[(?P<pid>[0-9]+)\]:? )?(?P<session>(?:(?:[^ ]*[^A-Z \[\]:][^ ]*|[\[\]:]*) )*?(?:[^ ]*?[^A-Z \[\]:][^ ]*?|[\[\]:]*?)??) ?'
      - *message
    - regex: ['(?P<time>[0-9]{10}\.[0-9]{3}) ', *session, *message]
      types: {time: epoch}
    # csvlog. A value may go on in the next line.
    - regex:
        - '(?P<time><zoned_time>),(?:"(?P<user>[^"]*)")?,(?:"(?P<database>[^"]*)")?,(?P<pid>[0-9]+),'
        - '(?:"(?:(?P<client>[^"]*):(?P<client_port>[0-9]+)|\[local\]|)")?,(?P<session>[0-9a-f.]+,(?:[^,]*,){4}[0-9]+),'
        - '(?P<level>[A-Z]+[1-5]?),(?P<state_code>[0-9A-Z]{5}),"(?P<message>(?:[^"]|"")*)(?:",(?P<trailing>.*))?$'
      types: {message: csv_text}
  # As PostgreSQL 15 wrote them.
  samples:
    - line: '2024-03-05 15:45:00.628 +0545 [31134] LOG:  database system is ready to accept connections'
      time: 2024-03-05T10:00:00.628Z
      level: INFO
      logged_level: LOG
      pid: 31134
    - line: '2024-03-05 10:00:00.423 UTC [31117] ada@shop ERROR:  column "2" does not exist at character 13'
      level: ERROR
      user: ada
      database: shop
      message: column "2" does not exist at character 13
    - {line: '2024-03-05 10:00:00 UTC:192.0.2.1(47626):ada@shop:[31165]:STATEMENT:  select 1', client: 192.0.2.1, level: INFO}
    - {line: '2024-03-05 10:00:00 UTC::@:[31156]:LOG:  listening', user: null, message: listening}
    - line: '2024-03-05 07:00:00 -03 [31172]: [4-1] user=ada,db=shop WARNING:  ERROR:  twice'
      time: 2024-03-05T10:00:00Z
      level: WARN
      session: '[4-1] user=ada,db=shop'
    - {line: '< 2024-03-05 07:00:00.267 -03 > LOG:  listening', time: 2024-03-05T10:00:00.267Z, session: null}
    - {line: '1709632800.074 [27710] LOG:  listening', time: 2024-03-05T10:00:00.074Z, pid: 27710}
    - line: '2024-03-05 10:00:00.574 UTC,"ada","shop",27684,"192.0.2.1:45640",6b30f1c4.6c24,4,"SELECT",2024-03-05 10:00:00 UTC,3/3,0,ERROR,42703,"column ""a"" does not exist",,,,,,"select a",8,,"psql","client backend",,0'
      level: ERROR
      client: 192.0.2.1
      state_code: '42703'
      message: column "a" does not exist

- name: postgresql_json
  description: PostgreSQL's jsonlog
  table: events
  narrows: [json_messages]
  needs: [time, level, message]
  types: {time: zoned_time}
  levels: *levels
  json:
    time: [timestamp]
    level: [error_severity]
    message: [message]
    pid: [pid]
    user: [user]
    database: [dbname]
    client: [remote_host]
  samples:
    - line: '{"timestamp":"2024-03-05 10:00:00.423 GMT","user":"ada","dbname":"shop","pid":31117,"error_severity":"LOG","message":"checkpoint"}'
      time: 2024-03-05T10:00:00.423Z
      level: INFO
      database: shop

- name: mysql
  description: the error log of MySQL and MariaDB
  table: events
  levels: {System: INFO, Note: INFO}
  types: {time: iso_time}
  regexes:
    - - '(?P<time><iso_time>) (?P<thread>[0-9a-fx]+) '
      - &level '\[(?P<level>System|Note|Warning|ERROR|Error)\]'
      - '(?: \[(?P<error_code>MY-[0-9]+)\] \[(?P<logger>[^\]]+)\])?<gap>(?P<message>.*)'
    # MariaDB pads the hour with a space, and MySQL before 5.6 wrote a short date.
    - regex: ['(?P<time>[0-9]{4}-[0-9]{2}-[0-9]{2}  [0-9]:[0-9:]{5}) (?P<thread>[0-9]+) ', *level, '<gap>(?P<message>.*)']
      types: {time: '%Y-%m-%d %H:%M:%S'}
    - regex: ['(?P<time>[0-9]{6} [ 0-9][0-9]:[0-9:]{5}) (?:', *level, '|(?P<logger>mysqld_safe|InnoDB):?)<gap>(?P<message>.*)']
      types: {time: '%y%m%d %H:%M:%S'}
    # The scripts that start the server, as in its Docker images.
    - ['(?P<time><iso_time>) ', *level, ' \[(?P<logger>Entrypoint)\]:<gap>(?P<message>.*)']
    - '(?P<time><iso_time>) (?P<logger>mysqld_safe)<gap>(?P<message>.*)'
  samples:
    - line: '2024-03-05T10:00:00.250000Z 0 [System] [MY-010116] [Server] starting as process 7'
      time: 2024-03-05T10:00:00.25Z
      level: INFO
      logger: Server
      error_code: MY-010116
      message: starting as process 7
    - {line: '2024-03-05  9:00:00 12 [Warning] Aborted connection', time: 2024-03-05T09:00:00Z, level: WARN}
    - {line: '240305  9:00:00 [ERROR] Table is full', time: 2024-03-05T09:00:00Z, level: ERROR}
    - {line: '240305 10:00:00 InnoDB: Started', logger: InnoDB, level: null}
    - {line: '2024-03-05 11:00:00+01:00 [Note] [Entrypoint]: Started', time: 2024-03-05T10:00:00Z, level: INFO}
    - {line: '2024-03-05T10:00:00.250000Z mysqld_safe Starting', message: Starting}

- name: redis
  description: Redis and Valkey
  table: events
  levels: {'.': DEBUG, '-': INFO, '*': NOTICE, '#': WARN, signal-handler: WARN}
  regexes:
    - regex:
        - '(?P<pid>[0-9]+):(?P<role>[XCSM]) (?P<time>[0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:.]{12}) '
        - &mark '(?P<level>[.*#-])<gap>(?P<message>.*)'
      types: {time: '%d %b %Y %H:%M:%S%.f'}
    - regex: ['(?P<pid>[0-9]+):(?P<role>[XCSM]) (?P<time><iso_time>|[0-9]{13}) ', *mark]
      types: {time: iso_or_epoch}
    # Before version 5 there is no year, and before 3 no role.
    - regex: ['\[?(?P<pid>[0-9]+)(?::(?P<role>[XCSM])|\]) (?P<time>[0-9]{2} [A-Z][a-z]{2} [0-9:.]{8,12}) ', *mark]
      types: {time: '%d %b %H:%M:%S%.f'}
    - regex: '(?P<pid>[0-9]+):(?P<level>signal-handler) \((?P<time>[0-9]{10})\) (?P<message>.*)'
      types: {time: epoch}
  samples:
    - line: '30712:M 05 Mar 2024 10:00:00.350 * Ready to accept connections'
      time: 2024-03-05T10:00:00.35Z
      level: NOTICE
      role: M
    - {line: '7:M 2024-03-05T11:00:00.350+01:00 * Ready', time: 2024-03-05T10:00:00.35Z}
    - {line: '7:S 05 Mar 10:00:00.350 # Connection lost', time: 2024-03-05T10:00:00.35Z, level: WARN}
    - {line: '30712:signal-handler (1709632800) Received SIGTERM', time: 2024-03-05T10:00:00Z}
