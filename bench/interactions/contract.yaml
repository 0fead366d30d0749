asyncapi: 3.1.0
info: { title: Benchmark, version: 1.0.0 }
channels:
  asks:
    address: ask.{peer}
    parameters: { peer: {} }
    messages: { ask: { payload: { $ref: '#/components/schemas/Ask' } } }
  votes:
    address: vote.{coordinator}.{peer}.{ticket}
    parameters: { coordinator: {}, peer: {}, ticket: {} }
    messages: { vote: { payload: { $ref: '#/components/schemas/Vote' } } }
  storedAsks:
    address: stored.ask.{peer}
    parameters: { peer: {} }
    messages: { ask: { payload: { $ref: '#/components/schemas/Ask' } } }
  storedVotes:
    address: stored.vote.{coordinator}.{peer}.{ticket}
    parameters: { coordinator: {}, peer: {}, ticket: {} }
    messages: { vote: { payload: { $ref: '#/components/schemas/Vote' } } }
operations:
  ask: { action: send, channel: { $ref: '#/channels/asks' } }
  count: { action: receive, channel: { $ref: '#/channels/votes' } }
  storeAsk: { action: send, channel: { $ref: '#/channels/storedAsks' } }
  countStored: { action: receive, channel: { $ref: '#/channels/storedVotes' } }
components:
  schemas:
    Ask: { type: object, required: [document], properties: { document: { type: string } } }
    Vote: { type: object, required: [score], properties: { score: { type: integer } } }
x-interactions:
  profile: 1
  streams:
    STORED: { subjects: [stored.>] }
  interactions:
    quorum:
      request: ask
      result: count
      audience: { peers: [ana, ben, cho] }
      complete: { quorum: 2 }
      aggregate: { sum: /score }
      deadline: 1m
    durable:
      request: storeAsk
      result: countStored
      audience: { peers: [ana, ben, cho] }
      delivery: { stream: STORED }
      complete: { quorum: 2 }
      aggregate: { sum: /score }
      deadline: 1m
    split:
      request: ask
      result: count
      payload: { type: array, items: { $ref: '#/components/schemas/Ask' } }
      audience: { peers: [ana, ben, cho] }
      distribute: { split: '' }
      complete: all-successful
      aggregate: { sum: /score }
      deadline: 1m
    gather:
      result: count
      audience: { peers: [ana, ben, cho] }
      complete: all-successful
      aggregate: { sum: /score }
      deadline: 1m
