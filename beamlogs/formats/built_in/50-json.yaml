# One JSON object to a line. `json` gives the keys that may hold each field, best first, in any
# letter case. `a.b` also looks inside an object, and `a ~REGEX` takes only a value that fits.
# A line belongs to the first format whose `needs` it meets. Other keys are kept in `extra`.

- name: caddy
  description: Caddy, JSON
  table: hits
  narrows: [json_events, json_messages, json_requests]
  needs: [time, target, status, bytes]
  types: {duration_ms: seconds, bytes_in: number, client_port: number}
  json:
    time: [ts]
    client: [request.client_ip, request.remote_ip, request.remote_addr]
    client_port: [request.remote_port]
    user: [user_id]
    host: [request.host]
    method: [request.method]
    target: [request.uri]
    protocol: [request.proto]
    status: [status]
    bytes: [size]
    bytes_in: [bytes_read]
    duration_ms: ['duration ~^[0-9.e-]+$']
    referrer: [request.headers.referer]
    user_agent: [request.headers.user-agent]
    forwarded_for: [request.headers.x-forwarded-for]
    cookie: [request.headers.cookie]
  samples:
    - line: '{"level":"info","ts":1709632800.25,"msg":"handled request","request":{"remote_ip":"192.0.2.1","proto":"HTTP/2.0","method":"GET","uri":"/a?b=1\u0026c","headers":{"User-Agent":["8\" tablet"],"Accept":["*/*"]}},"user_id":"","duration":0.0125,"size":12,"status":200}'
      time: 2024-03-05T10:00:00.25Z
      ip: 192.0.2.1
      user: null
      path: /a
      query: b=1&c
      user_agent: 8" tablet
      duration_ms: 12.5
      extra: '{"level":"info","msg":"handled request","request.headers.Accept":["*/*"]}'

- name: traefik
  description: Traefik, JSON
  table: hits
  narrows: [json_events, json_messages, json_requests]
  needs: [time, status]
  types: {duration_ms: nanoseconds, bytes_in: number, client_port: number}
  json:
    time: [StartUTC, StartLocal, time]
    client: [ClientHost, ClientAddr]
    client_port: [ClientPort]
    user: [ClientUsername]
    host: [RequestHost]
    method: [RequestMethod]
    target: [RequestPath]
    protocol: [RequestProtocol]
    scheme: [RequestScheme]
    status: [DownstreamStatus]
    bytes: [DownstreamContentSize]
    bytes_in: [RequestContentSize]
    duration_ms: [Duration]
    referrer: [request_Referer]
    user_agent: [request_User-Agent]
    forwarded_for: [request_X-Forwarded-For]
    cookie: [request_Cookie]
    router: [RouterName]
    service: [ServiceName]
  samples:
    - line: '{"ClientHost":"192.0.2.1","ClientUsername":"-","DownstreamContentSize":12,"DownstreamStatus":200,"Duration":1500000,"RequestMethod":"GET","RequestPath":"/a?b=1","RouterName":"shop@docker","StartUTC":"2024-03-05T10:00:00.123456789Z","level":"info","msg":"","time":"2024-03-05T10:00:01Z"}'
      time: 2024-03-05T10:00:00.123456Z
      path: /a
      duration_ms: 1.5
      router: shop@docker

- name: cloudflare
  description: Cloudflare Logpush, HTTP requests
  table: hits
  needs: [time, status|target]
  types: {_end_time: any_time, bytes_in: number, client_port: number, first_byte_ms: milliseconds}
  json:
    time: [EdgeStartTimestamp]
    # Whole seconds would give no true duration.
    _end_time: ['EdgeEndTimestamp ~^[0-9]{13,}$|\.']
    client: [ClientIP]
    client_port: [ClientSrcPort]
    host: [ClientRequestHost]
    method: [ClientRequestMethod]
    target: [ClientRequestURI, ClientRequestPath]
    protocol: [ClientRequestProtocol]
    scheme: [ClientRequestScheme]
    status: [EdgeResponseStatus]
    bytes: [EdgeResponseBytes, EdgeResponseBodyBytes]
    bytes_in: [ClientRequestBytes]
    first_byte_ms: [EdgeTimeToFirstByteMs]
    referrer: [ClientRequestReferer]
    user_agent: [ClientRequestUserAgent]
    cache_status: [CacheCacheStatus]
    edge_location: [EdgeColoCode]
    request_id: [RayID]
    _sender:
      - 'ClientRequestSource ~.'
      - 'WorkerSubrequest ~^true'
      - 'ParentRayID ~[2-9a-f]|.1|1.'
      - 'ClientRequestUserAgent ~^(?:nginx-ssl|bastion) early hints$'
  samples:
    - line: '{"ClientIP":"192.0.2.1","ClientRequestURI":"/a?b=1","EdgeEndTimestamp":1709632800375000000,"EdgeResponseStatus":200,"EdgeStartTimestamp":1709632800250000000}'
      time: 2024-03-05T10:00:00.25Z
      path: /a
      duration_ms: 125
    - line: '{"EdgeEndTimestamp":"2024-03-05T10:00:01Z","EdgeResponseStatus":200,"EdgeStartTimestamp":"2024-03-05T10:00:00Z"}'
      time: 2024-03-05T10:00:00Z
      duration_ms: null

- name: json_events
  description: an application's JSON lines, as from Logstash's encoder, ECS, zap, pino or structlog
  table: events
  narrows: [json_messages, google_cloud, serilog_json]
  needs: [time, level, message]
  json:
    time: ['@timestamp', timestamp, time, ts, asctime, datetime, '@t', timeMillis, instant.epochSecond]
    level: [level_name, levelname, level, log.level, severity, loglevel, log_level, lvl, '@l']
    logger: [logger_name, loggerName, log.logger, logger, Logger, name, channel, category]
    thread: [thread_name, threadName, process.thread.name, thread]
    message: [message, msg, Message, event, '@m', '@mt', fields.message]
    stack_trace: [stack_trace, stacktrace, error.stack_trace, err.stack, stack, exc_info, exception, '@x']
  samples:
    - line: '{"@timestamp":"2024-03-05T11:00:00.250+01:00","level":"ERROR","logger_name":"Shop","message":"Failed: \"a\"","stack_trace":"Boom\n\tat Shop","order":{"id":7}}'
      time: 2024-03-05T10:00:00.25Z
      level: ERROR
      logger: Shop
      message: "Failed: \"a\"\nBoom\n\tat Shop"
      extra: '{"order":{"id":7}}'
    - {line: '{"Time":"2024-03-05T10:00:00Z","Level":"Info","Message":"Sold","event":"sale","MessageTemplate":"{a}"}', message: Sold}
    - {line: '{"level": 40, "time": 1709632800250, "msg": "Slow"}', level: WARN, time: 2024-03-05T10:00:00.25Z}
    - {line: '{"timestamp":"2024-03-05T10:00:00Z","severity":"ERROR","message":"Lost","httpRequest":{"requestUrl":"/a"}}', message: Lost}

- name: serilog_json
  description: Serilog's longer JSON
  table: events
  needs: [time, level, message]
  json:
    time: [Timestamp]
    level: [Level]
    message: [RenderedMessage, MessageTemplate]
    stack_trace: [Exception]
  samples:
    - {line: '{"Timestamp":"2024-03-05T11:00:00+01:00","Level":"Warning","MessageTemplate":"Slow"}', level: WARN}

# An application's event may quote a request in the terms of the next three.

- name: google_cloud
  description: Google Cloud's request logs, as of its load balancers, Cloud Run and App Engine
  table: hits
  narrows: [json_requests]
  needs: [time, target]
  types: {duration_ms: duration, bytes_in: number}
  json:
    time: [timestamp]
    client: [httpRequest.remoteIp, protoPayload.ip]
    host: [protoPayload.host]
    method: [httpRequest.requestMethod, protoPayload.method]
    target: [httpRequest.requestUrl, 'protoPayload.resource ~^/']
    protocol: [httpRequest.protocol, protoPayload.httpVersion]
    status: [httpRequest.status, 'protoPayload.status ~^[0-9]+$']
    bytes: [httpRequest.responseSize, protoPayload.responseSize]
    bytes_in: [httpRequest.requestSize]
    duration_ms: [httpRequest.latency, protoPayload.latency]
    referrer: [httpRequest.referer, protoPayload.referrer]
    user_agent: [httpRequest.userAgent, protoPayload.userAgent]
    server_ip: [httpRequest.serverIp]
  samples:
    - line: '{"httpRequest":{"latency":"0.125000s","remoteIp":"192.0.2.1","requestUrl":"https://example.com?b=1","responseSize":"12","status":200},"timestamp":"2024-03-05T10:00:00.25Z"}'
      host: example.com
      path: /
      query: b=1
      bytes: 12
      duration_ms: 125
    - {line: '{"httpRequest":{"requestUrl":"/a","status":200.0},"timestamp":"2024-03-05T10:00:00Z"}', status: 200}
    - line: '{"protoPayload":{"ip":"192.0.2.1","latency":"0.125s","method":"GET","resource":"/a?b=1","status":200,"host":"example.com"},"timestamp":"2024-03-05T10:00:00Z"}'
      host: example.com
      path: /a
      status: 200
      duration_ms: 125

- name: envoy_json
  description: Istio, Envoy Gateway and Contour, JSON
  table: hits
  narrows: [json_requests]
  needs: [time, status, response_flags]
  types: {duration_ms: milliseconds, upstream_ms: milliseconds, bytes_in: number}
  json:
    time: [start_time, '@timestamp']
    client: [downstream_remote_address]
    host: [authority, ':authority']
    method: [method]
    target: [path, x-envoy-origin-path]
    protocol: [protocol]
    status: [response_code]
    bytes: [bytes_sent]
    bytes_in: [bytes_received]
    duration_ms: [duration]
    upstream_ms: [upstream_service_time, x-envoy-upstream-service-time]
    user_agent: [user_agent, user-agent]
    forwarded_for: [x_forwarded_for, x-forwarded-for]
    response_flags: [response_flags]
    upstream: [upstream_cluster]
    upstream_addr: [upstream_host]
    request_id: [request_id, x-request-id]
  samples:
    - line: '{"start_time":"2024-03-05T10:00:00.250Z","path":"/a","response_code":503,"response_flags":"UF","duration":12,"downstream_remote_address":"192.0.2.1:5000","user_agent":null}'
      client: 192.0.2.1
      status: 503
      duration_ms: 12

- name: nginx_json
  description: nginx, JSON whose keys are the names of its variables, or the like
  table: hits
  narrows: [json_requests]
  by_meaning: fill
  needs: [time, status, request|target]
  types: &nginx_types {duration_ms: seconds, bytes_in: number}
  json: &nginx_keys
    time: [time_iso8601, time_local, '@timestamp', timestamp, time, ts, msec]
    client: [remote_addr, remote_ip, client_ip, clientip, client, ip, http_x_forwarded_for]
    user: [remote_user, user]
    host: [host, http_host, vhost, server_name]
    request: ['request ~^(?:[^/{]|$)']
    method: [request_method, method]
    target: [request_uri, 'request ~^/', url, uri, path]
    query: [args, query_string, request_query, query]
    protocol: [server_protocol, request_proto, protocol]
    status: ['status ~^[0-9]{1,3}(?:\.0)?$', 'status_code ~^[0-9]{1,3}(?:\.0)?$', 'response ~^[0-9]{3}(?:\.0)?$', 'response_status ~^[0-9]{3}(?:\.0)?$']
    bytes: [body_bytes_sent, bytes_sent, bytes, size]
    bytes_in: [request_length]
    duration_ms: [request_time]
    referrer: [http_referer, http_referrer, referer, referrer]
    user_agent: [http_user_agent, user_agent, useragent, agent, ua]
    forwarded_for: [http_x_forwarded_for, x_forwarded_for, xff]
    cookie: [http_cookie]
  samples:
    - line: '{"time_local":"05/Mar/2024:10:00:00 +0000","remote_addr":"192.0.2.1","request":"GET /a\\new?b HTTP/1.1","status":"200","body_bytes_sent":12,"request_time":"0.102","http_user_agent":"8\x22 tablet","upstream_status":,"note":"\x22"}'
      time: 2024-03-05T10:00:00Z
      method: GET
      path: /a\new
      query: b
      status: 200
      duration_ms: 102
      user_agent: 8" tablet
      extra: '{"upstream_status":"","note":"\""}'
    - {line: '{"time":"2024-03-05T10:00:00Z","request":"/a","args":"b=1","status":404}', path: /a, query: b=1}
    # As many set Apache up.
    - {line: '{ "time":"2024-03-05T10:00:00.250Z", "process":"125", "remoteIP":"192.0.2.1", "request":"/a", "query":"?b=1", "status":"200", "userAgent":"Demo/1.0" }', client: 192.0.2.1, query: b=1, duration_ms: null}

# `pairs` is to logfmt what `json` is to JSON.

- name: logfmt
  description: an application's key=value pairs, as from Go's slog, logrus, Prometheus or Grafana
  table: events
  needs: [time, level|message]
  levels: {eror: ERROR, dbug: DEBUG}
  pairs:
    time: [time, ts, t, timestamp, '@timestamp']
    level: [level, lvl, severity, at]
    logger: [logger, component, module, caller, source]
    message: [msg, message, event]
    stack_trace: [stacktrace, stack]
  samples:
    - line: 'time=2024-03-05T10:00:00.250Z level=WARN msg="a \"b\" c=d" path=C:\new empty= retry'
      time: 2024-03-05T10:00:00.25Z
      level: WARN
      message: a "b" c=d
      extra: '{"path":"C:\\new","empty":"","retry":"true"}'
    - {line: 'time=2024-03-05T10:00:00Z level=INFO+2 msg=Up', level: INFO}
    - {line: 'lvl=eror t=2024-03-05T11:00:00+0100 logger=db msg=Gone', level: ERROR, time: 2024-03-05T10:00:00Z}

- name: nginx_logfmt
  description: key=value pairs whose keys are those of nginx_json
  table: hits
  narrows: [logfmt_requests]
  by_meaning: fill
  needs: [time, status, request|target]
  types: *nginx_types
  pairs: *nginx_keys
  samples:
    - {line: 'time=2024-03-05T10:00:00Z request="GET /a HTTP/1.1" status=404 request_time=0.125', path: /a, duration_ms: 125}
