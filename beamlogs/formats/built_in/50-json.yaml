# One JSON object to a line. `json` gives the keys that may hold each field, best first, in any
# letter case. `a.b` also looks inside an object, and `a ~REGEX` takes only a value that fits.
# A line belongs to the first format whose `needs` it meets. Other keys are kept in `extra`.

- name: caddy
  description: Caddy, JSON
  table: hits
  narrows: [json_events, json_messages]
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
  narrows: [json_events, json_messages]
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

- name: json_events
  description: an application's JSON lines, as from Logstash's encoder, ECS, zap, pino or structlog
  table: events
  narrows: [json_messages]
  needs: [time, level, message]
  json:
    time: ['@timestamp', timestamp, time, ts, asctime, datetime, '@t', timeMillis, instant.epochSecond]
    level: [level_name, levelname, level, log.level, severity, loglevel, log_level, lvl, '@l']
    logger: [logger_name, loggerName, log.logger, logger, name, channel, category]
    thread: [thread_name, threadName, process.thread.name, thread]
    message: [message, msg, event, '@m', '@mt', fields.message]
    stack_trace: [stack_trace, stacktrace, error.stack_trace, err.stack, stack, exc_info, exception, '@x']
  samples:
    - line: '{"@timestamp":"2024-03-05T11:00:00.250+01:00","level":"ERROR","logger_name":"Shop","message":"Failed: \"a\"","stack_trace":"Boom\n\tat Shop","order":{"id":7}}'
      time: 2024-03-05T10:00:00.25Z
      level: ERROR
      logger: Shop
      message: "Failed: \"a\"\nBoom\n\tat Shop"
      extra: '{"order":{"id":7}}'
    - {line: '{"level": 40, "time": 1709632800250, "msg": "Slow"}', level: WARN, time: 2024-03-05T10:00:00.25Z}

- name: nginx_json
  description: nginx, JSON whose keys are the names of its variables, or the like
  table: hits
  needs: [time, status, request|target]
  types: {duration_ms: seconds, bytes_in: number}
  json:
    time: [time_iso8601, time_local, '@timestamp', timestamp, time, ts, msec]
    client: [remote_addr, remote_ip, client_ip, clientip, client, ip, http_x_forwarded_for]
    user: [remote_user, user]
    host: [host, http_host, vhost, server_name]
    request: ['request ~^(?:[^/{]|$)']
    method: [request_method, method]
    target: [request_uri, 'request ~^/', url, uri, path]
    query: [args, query_string, request_query, query]
    protocol: [server_protocol, request_proto, protocol]
    status: ['status ~^[0-9]{1,3}$', 'status_code ~^[0-9]{1,3}$', 'response ~^[0-9]{3}$', 'response_status ~^[0-9]{3}$']
    bytes: [body_bytes_sent, bytes_sent, bytes, size]
    bytes_in: [request_length]
    duration_ms: [request_time]
    referrer: [http_referer, http_referrer, referer, referrer]
    user_agent: [http_user_agent, user_agent, useragent, agent]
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
