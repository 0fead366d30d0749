asyncapi: 3.1.0
info: { title: Tests, version: 1.0.0 }
channels:
  jobs:
    address: t.job.{peer}
    parameters: { peer: {} }
    messages: { job: { payload: { $ref: '#/components/schemas/Work' } } }
  cancels: { address: 't.cancel.{peer}', parameters: { peer: {} } }
  answers:
    address: t.answer.{coordinator}.{peer}.{ticket}
    parameters: { coordinator: {}, peer: {}, ticket: {} }
    messages: { answer: { payload: { $ref: '#/components/schemas/Answer' } } }
  storedJobs:
    address: t.stored.job.{peer}
    parameters: { peer: {} }
    messages: { job: { payload: { $ref: '#/components/schemas/Work' } } }
  storedAnswers:
    address: t.stored.answer.{coordinator}.{peer}.{ticket}
    parameters: { coordinator: {}, peer: {}, ticket: {} }
    messages: { answer: { payload: { $ref: '#/components/schemas/Answer' } } }
  orders:
    address: t.stored.order
    messages: { job: { payload: { $ref: '#/components/schemas/Work' } } }
  reports:
    address: t.report.{id}
    parameters: { id: {} }
    messages: { answer: { payload: { $ref: '#/components/schemas/Answer' } } }
operations:
  send: { action: send, channel: { $ref: '#/channels/jobs' } }
  stop: { action: send, channel: { $ref: '#/channels/cancels' } }
  read: { action: receive, channel: { $ref: '#/channels/answers' } }
  store: { action: send, channel: { $ref: '#/channels/storedJobs' } }
  fetch: { action: receive, channel: { $ref: '#/channels/storedAnswers' } }
  takeOrder: { action: receive, channel: { $ref: '#/channels/orders' } }
  report: { action: send, channel: { $ref: '#/channels/reports' } }
components:
  schemas:
    Work:
      type: object
      required: [id]
      properties: { id: { type: string }, lane: { type: string } }
    Answer:
      type: object
      required: [n]
      properties: { n: { type: integer, minimum: 0 } }
x-interactions:
  profile: 1
  domains:
    Name: { alphabet: lower, max: 8 }
    Ticket: { prefix: t-, alphabet: hex, max: 22 }
  subjects:
    answers: { parameters: { ticket: Ticket } }
  ports:
    people: { kind: resolver, version: 2 }
    rights: { kind: policy, version: 1 }
    admins: { kind: policy, version: 1 }
    picker: { kind: selector, version: 1 }
    product:
      kind: reducer
      version: 1
      input: { $ref: '#/components/schemas/Answer' }
      output: { type: integer, minimum: 1 }
  streams:
    T: { subjects: [t.stored.>], maxAge: 1h, consumer: { ackWait: 1s } }
  interactions:
    vote:
      request: send
      result: read
      inputs: { team: Name }
      audience: { group: team, resolver: people }
      authorize: { policy: rights }
      success: { pointer: /n, equals: 1 }
      complete: { quorum: 2 }
      deadline: { default: 1m, min: 50ms }
      onTimeout: partial
      lateResults: record
    hopeful:
      request: send
      result: read
      inputs: { team: Name }
      audience: { group: team, resolver: people, membership: dispatch, undersized: proceed }
      complete: { quorum: 2 }
      deadline: 1m
      onTimeout: partial
    ask:
      request: send
      result: read
      inputs: { to: Name }
      audience: { peer: to }
      authorize: { policy: rights, at: [dispatch] }
      complete: one
      aggregate: first
      retry: { attempts: 3, backoff: { initial: 1ms } }
      cancel: { via: stop, by: { policy: admins }, mode: acknowledged, timeout: 20s }
      deadline: 1m
    once:
      request: send
      result: read
      inputs: { to: Name }
      audience: { peer: to }
      complete: one
      dedupe: /id
      retain: 5s
      deadline: 1m
    notify: { request: send, audience: { peers: [ana, ben] } }
    race:
      request: send
      result: read
      audience: { peers: [ana, ben] }
      complete: first-success
      cancel: { via: stop }
      remaining: cancel
      deadline: 1m
    claim:
      request: send
      result: read
      audience: { peers: [ana, ben] }
      distribute: { any: { claim: 600ms, renew: 50ms } }
      retry: { attempts: 2 }
      complete: one
      deadline: 1m
    rotate:
      request: send
      result: read
      audience: { peers: [ana, ben, cho] }
      distribute: { any: { select: round-robin, eligible: rights, claim: 5s } }
      complete: one
      deadline: 1m
    pick:
      request: send
      result: read
      audience: { peers: [ana, ben, cho] }
      distribute: { any: { select: { port: picker }, claim: 5s } }
      retry: { attempts: 3 }
      complete: one
      deadline: 1m
    multiply:
      request: send
      result: read
      audience: { peers: [ana, ben] }
      complete: all-terminal
      aggregate: { reducer: product }
      deadline: 1m
    rollCall:
      request: send
      result: read
      inputs: { team: Name }
      audience: { group: team, resolver: people, membership: live, closeAfter: 5s }
      complete: all-successful
      deadline: 1m
    total:
      request: send
      result: read
      payload: { type: array, items: { $ref: '#/components/schemas/Work' } }
      audience: { peers: [ana, ben] }
      distribute: { split: '' }
      complete: all-successful
      aggregate: { sum: /n }
      deadline: 1m
    keep:
      request: store
      result: fetch
      audience: { peers: [ana, ben] }
      delivery: { stream: T }
      complete: all-successful
      aggregate: { sum: /n }
      dedupe: /id
      deadline: { default: 1m, min: 100ms }
    brief:
      request: store
      result: fetch
      audience: { peers: [cho] }
      delivery: { stream: T }
      complete: one
      aggregate: first
      retain: 0s
      deadline: 1m
  pipelines:
    checked:
      input: { $ref: '#/components/schemas/Work' }
      deadline: 30s
      stages:
        price: { run: ask, with: { to: /input/id } }
        tell: { publish: report, after: [price], with: { id: /input/id }, payload: /stages/price/value }
        alarm: { run: notify, onFailureOf: price }
    fulfil:
      on: takeOrder
      orderBy: /input/lane
      deadline: 1m
      stages:
        first: { run: brief }
        second: { run: keep, after: [first] }
