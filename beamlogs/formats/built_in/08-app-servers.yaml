# The request logs of application servers and frameworks. Those with no time take their carrier's,
# or that of the event whose message they are.

- name: api_gateway
  description: AWS API Gateway, in its common log format or as JSON
  table: hits
  narrows: [common, json_requests]
  by_meaning: fill
  needs: [time, status, request_id, target]
  types: {target: route_key}
  json:
    time: ['requestTimeEpoch ~^[0-9]{13}$', 'requestTime ~^[0-9]{2}/']
    target: [path, resourcePath, routeKey]
    status: [status]
    duration_ms: [responseLatency]
    request_id: [requestId]
  regexes:
    # An HTTP API logs the method, and then a route that has the method again.
    - - '(?P<client><address>) (?P<ident>[^ ]+) (?P<user>[^ ]+) \[(?P<time><clf_time>)\] ?'
      - '"(?P<method>[A-Z]+) (?:[A-Z]+ )?(?P<target>[^ "]+) (?P<protocol>[^ "]+)" '
      - '(?P<status><status>) (?P<bytes><integer>) '
      - '(?P<request_id>[0-9a-f]{8}-[0-9a-f-]{27}|[0-9A-Za-z_-]{15}=)(?: (?P<extended_request_id>[0-9A-Za-z_-]{15}=))? *$'
  samples:
    - {line: '192.0.2.1 - - [05/Mar/2024:10:00:00 +0000] "GET GET /a HTTP/1.1" 200 12 UJ3kXhqoIAMEVbQ=', path: /a, request_id: UJ3kXhqoIAMEVbQ=}
    - line: '{ "requestId":"UJ3kXhqoIAMEVbQ=", "ip":"192.0.2.1", "requestTime":"05/Mar/2024:10:00:00 +0000", "httpMethod":"GET", "routeKey":"GET /a", "status":"502", "protocol":"HTTP/1.1", "responseLength":"12", "responseLatency":"125" }'
      client: 192.0.2.1
      method: GET
      path: /a
      bytes: 12
      duration_ms: 125

- name: uvicorn
  description: Uvicorn
  table: hits
  narrows: [levelled]
  regexes:
    - '(?:INFO: +)?(?P<_client_and_port>[0-9A-Fa-f.:]*) - "(?P<request>[A-Z]+ [^ ]+ HTTP/[0-9.]+)" (?P<status><status>)(?: [A-Za-z'' -]*)? *$'
  types: {client: plain, client_port: number}
  samples:
    # As Uvicorn 0.58 wrote it.
    - {line: 'INFO:     127.0.0.1:34180 - "GET /a?b=1 HTTP/1.1" 500 Internal Server Error', client: 127.0.0.1, query: b=1, status: 500}
    - {line: '2001:db8::1:5000 - "GET / HTTP/1.1" 200', client: '2001:db8::1'}
    - {line: 'INFO:      - "GET / HTTP/1.0" 200 OK', client: null}

- name: uwsgi
  description: uWSGI
  table: hits
  types: {time: '%b %e %H:%M:%S %Y', user: plain, client: plain}
  regexes:
    - - &uwsgi >-
        (?:(?P<host>[^ \["]+) )?\[pid: (?P<pid>[0-9]+)\|app: -?[0-9]+\|req: -?[0-9]+/[0-9]+\]
        (?P<client>[^ ]*) \((?P<user>[^)]*)\) \{[0-9]+ vars in [0-9]+ bytes\}
        \[[A-Z][a-z]{2} (?P<time><syslog_time> [0-9]{4})\] (?P<method>[^ ]*) (?P<target>.*) =>
        generated (?P<bytes>[0-9]+) bytes in (?P<duration_ms>[0-9]+)
      - ' msecs'
      - &answer '(?: via [a-z]+\(\))? \((?P<protocol>[^ ]*) (?P<status><status>)\) [0-9]+ headers.*$'
    # With log-micros.
    - regex: [*uwsgi, ' micros', *answer]
      types: {duration_ms: microseconds}
  samples:
    # As uWSGI 2.0.21 wrote it.
    - line: '[pid: 27990|app: 0|req: 1/1] 127.0.0.1 () {24 vars in 255 bytes} [Tue Mar  5 10:00:00 2024] GET /a?b=1 => generated 5 bytes in 2 msecs (HTTP/1.1 200) 0 headers in 19 bytes (1 switches on core 0)'
      time: 2024-03-05T10:00:00Z
      user: null
      query: b=1
      bytes: 5
      duration_ms: 2
    - line: '[pid: 7|app: -1|req: -1/3] 192.0.2.1 (ada) {24 vars in 255 bytes} [Tue Mar  5 10:00:00 2024] GET /a.css => generated 5 bytes in 1500 micros via sendfile() (HTTP/1.1 200) 3 headers in 99 bytes (0 switches on core 0)'
      duration_ms: 1.5

- name: django
  description: Django's runserver, also under Daphne
  table: hits
  may_lack_time: true
  types: {time: clf_or_iso, duration_ms: seconds, client_port: number}
  regexes:
    - '(?:\[(?P<time><clf_or_iso>)\] )?"(?P<request>[A-Z]+ .* HTTP/[0-9.]+)" (?P<status><status>) (?P<bytes><integer>) *$'
    - 'HTTP (?P<method>[A-Z]+) (?P<target>/[^ ]*) (?P<status><status>) \[(?P<duration_ms>[0-9.]+), (?P<_client_and_port>[^\]]+)\] *$'
  samples:
    # As Django 5.2 wrote it.
    - {line: '[05/Mar/2024 10:00:00] "GET /boom HTTP/1.1" 500 56339', time: 2024-03-05T10:00:00Z, status: 500, bytes: 56339}
    - {line: 'HTTP GET /a 200 [0.25, 192.0.2.1:5000]', duration_ms: 250, client: 192.0.2.1}

- name: morgan
  description: Express's morgan, as dev, tiny or short
  table: hits
  regexes:
    - - &target '(?P<method>[A-Z]{3,}) (?P<target>[/*][^ ]*) '
      - '(?P<status><status>) (?P<duration_ms>[0-9.]+|-) ms - (?P<bytes><integer>) *$'
    - [*target, &tiny '(?P<status><status>) (?P<bytes><integer>) - (?P<duration_ms>[0-9.]+|-) ms *$']
    - ['(?P<client><address>) (?P<user>[^ ]+) ', *target, '(?P<protocol>HTTP/[0-9.]+) ', *tiny]
  # As morgan 1.12 wrote them.
  samples:
    - {line: "\e[0mGET /a?b=1 \e[32m200\e[0m 7.314 ms - 5\e[0m", status: 200, duration_ms: 7.314, bytes: 5}
    - {line: 'GET /boom 500 993 - 3.929 ms', bytes: 993, duration_ms: 3.929}
    - {line: '127.0.0.1 - GET /a?b=1 HTTP/1.1 200 5 - 7.314 ms', client: 127.0.0.1, path: /a}

- name: lograge
  description: Rails with lograge, as key=value pairs or JSON
  table: hits
  narrows: [logfmt, nginx_logfmt, nginx_json, rails_events]
  may_lack_time: true
  types: {time: any_time, duration_ms: milliseconds, view_ms: milliseconds, db_ms: milliseconds}
  regexes:
    - - &tags '(?:\[(?P<request_id>[0-9a-f-]{32,36})\] |\[[^\]]*\] )*'
      - >-
        method=(?P<method>[A-Z]+) path=(?P<target>[^ ]+) format=[^ ]* controller=(?P<controller>[^ ]+) action=(?P<action>[^ ]+)
        status=(?P<status><status>)(?: error='(?P<error>.*?)')?(?: allocations=[0-9]+)?
        duration=(?P<duration_ms>[0-9.]+)(?: view=(?P<view_ms>[0-9.]+))?(?: db=(?P<db_ms>[0-9.]+))?
      - '(?P<custom>(?: (?:remote_)?ip=(?P<client>[^ ]+)| host=(?P<host>[^ ]+)| time=(?P<time><iso_time>(?: [+-][0-9]{4})?)| [^ ]*)*)$'
  needs: [method, target, status, controller, action]
  json:
    time: ['@timestamp', time, timestamp]
    client: [remote_ip, ip]
    host: [host]
    method: [method]
    target: [path]
    status: [status]
    duration_ms: [duration, duration_ms]
    user_agent: [user_agent, ua]
    controller: [controller]
    action: [action]
    view_ms: [view]
    db_ms: [db]
    request_id: [request_id]
  samples:
    - line: '[38406f5c-a21e-4fb9-9762-6a892f5b12ae] method=GET path=/a format=html controller=ShopController action=index status=200 allocations=4609 duration=58.33 view=40.43 db=15.26 ip=192.0.2.1'
      duration_ms: 58.33
      client: 192.0.2.1
      request_id: 38406f5c-a21e-4fb9-9762-6a892f5b12ae
    - {line: '{"method":"GET","path":"/a","format":"html","controller":"ShopController","action":"index","status":500,"duration":58.33}', status: 500, duration_ms: 58.33}

# parsing/rails.py finds the line that has the status and the duration.
- name: rails
  description: Rails' own log of requests
  table: hits
  narrows: [rails_events]
  types: {time: zoned_time, status: status, duration_ms: milliseconds}
  regexes:
    - [*tags, 'Started (?P<method>[A-Z]+) "(?P<target>.*)" for (?P<client>[^ ]+) at (?P<time><zoned_time>)(?P<status>)(?P<duration_ms>) *$']
  samples:
    - {line: 'Started GET "/a?b=1" for 192.0.2.1 at 2024-03-05 11:00:00 +0100', time: 2024-03-05T10:00:00Z, path: /a, status: null}

- name: aspnet
  description: ASP.NET Core's "Request finished", and Serilog's line for a request
  table: hits
  regexes:
    # Before .NET 8, the request's type and length stand before the dash.
    - - 'Request finished (?P<protocol>HTTP/[0-9.]+) (?P<method>[A-Z]+) (?P<target>[^ ]+) (?:[^ ]+ [^ ]+ )?- '
      - '(?P<status><status>) (?:(?P<bytes><integer>)|null) (?P<content_type>.*) (?P<duration_ms>[0-9.]+)ms *$'
    - 'HTTP "?(?P<method>[A-Z]+)"? "?(?P<target>/[^ "]*)"? responded (?P<status><status>) in (?P<duration_ms>[0-9.]+) ms *$'
  samples:
    - {line: 'Request finished HTTP/1.1 GET http://example.com/a - - - 403 0 - 156.9766ms', host: example.com, status: 403, duration_ms: 156.9766}
    - {line: 'Request finished HTTP/2 POST https://example.com/a - 200 - application/grpc 68.0024ms', method: POST, bytes: null}
    - {line: 'HTTP GET /a responded 500 in 12.5000 ms', status: 500, duration_ms: 12.5}
