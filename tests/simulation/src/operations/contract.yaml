asyncapi: 3.1.0
info: { title: Operations under faults, version: 1.0.0 }
defaultContentType: application/json

channels:
  jobs:
    address: live.job.{peer}
    parameters: { peer: {} }
    messages: { job: { $ref: '#/components/messages/job' } }
  answers:
    address: live.answer.{coordinator}.{peer}.{ticket}
    parameters: { coordinator: {}, peer: {}, ticket: {} }
    messages: { answer: { $ref: '#/components/messages/answer' } }
  storedJobs:
    address: stored.job.{peer}
    parameters: { peer: {} }
    messages: { job: { $ref: '#/components/messages/job' } }
  storedAnswers:
    address: stored.answer.{coordinator}.{peer}.{ticket}
    parameters: { coordinator: {}, peer: {}, ticket: {} }
    messages: { answer: { $ref: '#/components/messages/answer' } }

operations:
  sendJob: { action: send, channel: { $ref: '#/channels/jobs' } }
  readAnswer: { action: receive, channel: { $ref: '#/channels/answers' } }
  storeJob: { action: send, channel: { $ref: '#/channels/storedJobs' } }
  readStoredAnswer: { action: receive, channel: { $ref: '#/channels/storedAnswers' } }

components:
  messages:
    job:
      payload: { type: object, required: [key], properties: { key: { type: integer } } }
    answer:
      payload: { type: object, required: [amount], properties: { amount: { type: integer } } }

x-interactions:
  profile: 1
  streams:
    STORED: { subjects: [stored.>], consumer: { ackWait: 3s } }
  interactions:
    liveQuorum:
      request: sendJob
      result: readAnswer
      audience: &everyone { peers: [ana, ben, cho] }
      complete: { quorum: 2 }
      aggregate: { sum: /amount }
      retry: { attempts: 3, timeout: 1s }
      deadline: 5s
    liveAnycast:
      request: sendJob
      result: readAnswer
      audience: *everyone
      distribute: &anyone { any: { select: round-robin, claim: 1500ms } }
      retry: { attempts: 4 }
      complete: first-success
      aggregate: { sum: /amount }
      deadline: 8s
    storedQuorum:
      request: storeJob
      result: readStoredAnswer
      audience: *everyone
      delivery: { stream: STORED }
      complete: { quorum: 2 }
      aggregate: { sum: /amount }
      deadline: 5m
      dedupe: /key
      retain: 1h
    storedAnycast:
      request: storeJob
      result: readStoredAnswer
      audience: *everyone
      delivery: { stream: STORED }
      distribute: *anyone
      retry: { attempts: 4 }
      complete: first-success
      aggregate: { sum: /amount }
      deadline: 20s
      dedupe: /key
      retain: 1h
