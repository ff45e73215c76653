# Logs whose columns a #Fields line names. `w3c` maps each name, in lower case, to FIELD:TYPE.
# Other names are kept in `extra`.

- name: cloudfront
  description: Amazon CloudFront standard log
  table: hits
  zone: UTC
  # Standard logging v2 can also write JSON.
  needs: [time, client|edge_location]
  # These are in the order of a log that has no header.
  w3c:
    date: date
    time: time
    x-edge-location: edge_location
    sc-bytes: bytes
    c-ip: client
    cs-method: method
    cs(host): host
    cs-uri-stem: target:encoded_url
    sc-status: status
    cs(referer): referrer:encoded_url
    cs(user-agent): user_agent:percent_encoded
    cs-uri-query: query:encoded_url
    cs(cookie): cookie:encoded_list
    x-edge-result-type: result_type
    x-edge-request-id: request_id
    x-host-header: host_header
    cs-protocol: scheme
    cs-bytes: bytes_in:number
    time-taken: duration_ms:seconds
    x-forwarded-for: forwarded_for:percent_encoded
    ssl-protocol: tls_protocol
    ssl-cipher: tls_cipher
    x-edge-response-result-type: response_result_type
    cs-protocol-version: protocol
    fle-status: fle_status
    fle-encrypted-fields: fle_encrypted_fields:number
    c-port: client_port:number
    time-to-first-byte: first_byte_ms:seconds
    x-edge-detailed-result-type: detailed_result_type
    sc-content-type: content_type:percent_encoded
    sc-content-len: content_length:number
    sc-range-start: range_start:number
    sc-range-end: range_end:number
  samples:
    - line: "2024-03-05\t10:00:00\tAMS1\t12\t192.0.2.1\tGET\td1.example.net\t/a%20b\t000\t-\tDemo/1.0%2520(X11)\tq=1"
      time: 2024-03-05T10:00:00Z
      edge_location: AMS1
      host: d1.example.net
      path: /a%20b
      query: q=1
      status: 0
      referrer: null
      user_agent: Demo/1.0 (X11)
      extra: null
    - line: "#Fields: time-taken x-edge-result-type time x-colour date cs(Cookie)\n0.102\tHit\t10:00:00\tblue\t2024-03-05\ta=1;%20b=%2522"
      time: 2024-03-05T10:00:00Z
      duration_ms: 102
      result_type: Hit
      cookie: a=1; b=%2522
      extra: '{"x_colour":"blue"}'
    - line: '{"date":"2024-03-05","time":"10:00:00","c-ip":"192.0.2.1","cs(User-Agent)":"a%20b"}'
      time: 2024-03-05T10:00:00Z
      user_agent: a b
    - line: '{"timestamp":"1709632800","c-ip":"192.0.2.1","cs-uri-stem":"/%7Ea%2520b?c=%255B","cs(Referer)":"http://example.com/?q=a%2526b"}'
      time: 2024-03-05T10:00:00Z
      path: /~a%20b
      query: c=%5B
      referrer: http://example.com/?q=a%26b
    - line: "#Fields: timestamp(ms) x-edge-location\n1709632800250\tAMS1"
      time: 2024-03-05T10:00:00.25Z

- name: iis
  description: Microsoft IIS, W3C extended
  table: hits
  zone: UTC
  # For lines that have no header, or do not fit theirs: the default columns of IIS 8 and IIS 7.
  warning: "some IIS lines fit no #Fields line above them, and are read as IIS's default columns"
  templates:
    - >-
      {time:iso_time} {server_ip:address} {method:plain} {path:plain} {query:plain} {server_port:integer}
      {user:plain} {client:address} {user_agent:plus_encoded} {referrer:plain} {status}
      {substatus:integer} {win32_status:integer} {duration_ms:milliseconds}
    - >-
      {time:iso_time} {server_ip:address} {method:plain} {path:plain} {query:plain} {server_port:integer}
      {user:plain} {client:address} {user_agent:plus_encoded} {status}
      {substatus:integer} {win32_status:integer} {duration_ms:milliseconds}
  w3c: &iis
    date: date
    time: time
    c-ip: client
    cs-username: user
    s-sitename: site_name
    s-computername: server_name
    s-ip: server_ip
    s-port: server_port:number
    cs-method: method
    cs-uri: target
    cs-uri-stem: path
    cs-uri-query: query
    sc-status: status
    sc-substatus: substatus:number
    sc-win32-status: win32_status:number
    sc-bytes: bytes
    bytes: bytes
    cs-bytes: bytes_in:number
    time-taken: duration_ms:milliseconds
    cs-version: protocol
    cs-host: host
    cs(host): host
    cs(user-agent): user_agent:plus_encoded
    cs(cookie): cookie:encoded_list
    cs(referer): referrer
    cs(referrer): referrer
    x-forwarded-for: forwarded_for:plus_encoded
    cs(x-forwarded-for): forwarded_for:plus_encoded
  samples:
    - line: |-
        #Software: Microsoft Internet Information Services 10.0
        #Fields: date time cs-uri-stem cs-username c-ip cs(User-Agent) sc-status time-taken
        2024-03-05 10:00:00 /a CORP\nina fe80::1%3 Bot/1.0+(x;++http://example.com/) 200 31
      ip: fe80::1
      user: CORP\nina
      user_agent: Bot/1.0 (x; +http://example.com/)
      duration_ms: 31
    - line: |-
        #Software: Microsoft Internet Information Services 5.1
        #Date: 2024-03-05 09:59:00
        #Fields: time c-ip cs-method cs-uri-stem sc-status
        10:00:00 192.0.2.1 GET /a 200
      time: 2024-03-05T10:00:00Z
    - line: '2024-03-05 10:00:00 10.0.0.1 GET /a b=1 443 - 192.0.2.1 Demo/1.0+(X11) - 404 0 2 31'
      client: 192.0.2.1
      status: 404
      duration_ms: 31

- name: w3c
  description: W3C extended, from any other server
  table: hits
  w3c: {<<: *iis, time-taken: 'duration_ms:seconds_or_milliseconds'}
  samples:
    - line: |-
        #Fields: date time cs-uri cs(User-Agent) time-taken
        2024-03-05 10:00:00 /a?b=1 "Demo+ ""1"" (X11)" 0.031
      path: /a
      query: b=1
      user_agent: Demo+ "1" (X11)
      duration_ms: 31
