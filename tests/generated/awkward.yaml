# Names that are keywords or collide, text that is markup, and schemas that are absent or several.
asyncapi: 3.1.0
info: { title: Awkward, version: 1.0.0, description: '"quoted" \ */ `${x}`' }
channels:
  requests:
    address: odd.{type}.{peer}
    parameters: { peer: { enum: [self, 2fa] }, type: {} }
    messages:
      count: { payload: { type: integer } }
      name: { payload: { type: string } }
  results:
    address: odd.result.{coordinator}.{peer}.{ticket}
    parameters: { coordinator: {}, peer: {}, ticket: {} }
operations:
  send: { action: send, channel: { $ref: '#/channels/requests' } }
  read: { action: receive, channel: { $ref: '#/channels/results' } }
x-interactions:
  profile: 1
  domains:
    Kind: { enum: [a, b] }
  ports:
    self: { kind: policy, version: 1, description: '*/ <b>bold</b> [link]' }
    a-b: { kind: reducer, version: 1, input: {}, output: { type: array, items: { type: string } } }
    a_b: { kind: resolver, version: 1 }
  interactions:
    type: &asking
      description: '*/ @param [x]'
      request: send
      result: read
      inputs: { type: Kind, payload: Kind, self: Kind }
      audience: { peers: [self, 2fa] }
      complete: all-terminal
      deadline: 1s
    2fa: { <<: *asking, aggregate: { reducer: a-b } }
    a-b: *asking
    a_b: *asking
    serveType: *asking
    ports: *asking
