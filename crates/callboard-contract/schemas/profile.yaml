# The structure of the interaction profile. `callboard check` applies this very schema, and
# `callboard schema` prints it. `x-code` and `x-help` word the diagnostic for a value that fails.
$schema: http://json-schema.org/draft-07/schema#
title: callboard interaction profile, version 1
description: An AsyncAPI document with x-interactions, or a companion manifest.
if: { required: [asyncapi] }
then:
  properties:
    x-interactions: { $ref: '#/definitions/extension' }
else: { $ref: '#/definitions/profile' }

definitions:
  extension:
    allOf:
      - { $ref: '#/definitions/profile' }
      - if: { type: object }
        then:
          not: { required: [apis] }
          x-help: only a companion manifest has `apis`; remove it, or move this object to a file of its own

  profile:
    type: object
    additionalProperties: false
    required: [profile]
    properties:
      profile:
        description: The version of the profile.
        const: 1
        x-code: unsupported-version
      apis:
        description: In a companion manifest, each application's alias and its AsyncAPI document or the path to it.
        type: object
        additionalProperties: { type: [string, object] }
      domains: { type: object, additionalProperties: { $ref: '#/definitions/domain' } }
      subjects: { type: object, additionalProperties: { $ref: '#/definitions/subject' } }
      ports: { type: object, additionalProperties: { $ref: '#/definitions/port' } }
      streams: { type: object, additionalProperties: { $ref: '#/definitions/stream' } }
      interactions: { type: object, additionalProperties: { $ref: '#/definitions/interaction' } }
      pipelines: { type: object, additionalProperties: { $ref: '#/definitions/pipeline' } }

  name:
    type: string

  names:
    type: object
    additionalProperties: { $ref: '#/definitions/name' }

  prose:
    type: [string, array]
    items: { type: string }

  schema:
    description: A JSON Schema, or a $ref to one.
    type: [object, boolean]

  count:
    type: integer
    minimum: 1
    maximum: 1000000

  length:
    description: A number of characters, the prefix included.
    type: integer
    minimum: 1
    maximum: 4096

  pointer:
    description: A JSON Pointer.
    type: string
    pattern: ^(/([^/~]|~[01])*)*$
    x-help: a JSON Pointer starts with `/`, as in `/items/0/id`

  duration:
    description: A length of time, such as 250ms, 30s, 2m or 1h.
    type: string
    pattern: ^([0-9]+(\.[0-9]+)? *[a-zA-Zµ]+ *)+$
    x-code: invalid-duration
    x-help: write a positive number and a unit, as in `250ms`, `30s`, `2m` or `1h`

  domain:
    description: The values that a token of a subject may take; either enum, or an alphabet.
    type: object
    additionalProperties: false
    properties:
      description: { type: string }
      enum: { type: array, minItems: 1, uniqueItems: true, items: { type: string } }
      alphabet: { enum: [lower, ascii, hex], default: ascii }
      min: { $ref: '#/definitions/length' }
      max: { $ref: '#/definitions/length' }
      prefix: { type: string }

  subject:
    description: A channel's parameter domains, and the shapes in which it is subscribed to.
    type: object
    additionalProperties: false
    properties:
      parameters: { $ref: '#/definitions/names' }
      filters: { $ref: '#/definitions/names' }

  port:
    description: Something that the deployment supplies.
    type: object
    additionalProperties: false
    required: [kind, version]
    properties:
      kind: { enum: [resolver, policy, selector, reducer, handler] }
      version: { type: [integer, string] }
      description: { type: string }
      input: { $ref: '#/definitions/schema' }
      output: { $ref: '#/definitions/schema' }
      effects: { $ref: '#/definitions/prose' }
      requires: { $ref: '#/definitions/prose' }
      ensures: { $ref: '#/definitions/prose' }

  stream:
    description: A JetStream stream that is expected to exist.
    type: object
    additionalProperties: false
    required: [subjects]
    properties:
      description: { type: string }
      subjects: { type: array, minItems: 1, items: { type: string } }
      retention: { enum: [limits, interest, workqueue], default: limits }
      storage: { enum: [file, memory], default: file }
      replicas: { type: integer, minimum: 1, maximum: 5, default: 1 }
      maxAge: { $ref: '#/definitions/duration' }
      consumer:
        type: object
        additionalProperties: false
        properties:
          ackWait: { $ref: '#/definitions/duration' }
          maxDeliver: { $ref: '#/definitions/count' }

  interaction:
    type: object
    additionalProperties: false
    required: [audience]
    properties:
      description: { type: string }
      request: { description: A send operation., type: string }
      result: { description: A receive operation., type: string }
      inputs: { $ref: '#/definitions/names' }
      audience: { $ref: '#/definitions/audience' }
      authorize: { $ref: '#/definitions/authorize' }
      distribute:
        default: each
        anyOf:
          - type: string
            enum: [one, each, none]
            x-help: 'use `one`, `each`, `none`, `{ any: { claim: 5s } }`, `{ branches: ... }` or `{ split: POINTER }`'
          - { $ref: '#/definitions/distribution' }
      payload: { $ref: '#/definitions/schema' }
      delivery:
        default: core
        anyOf:
          - type: string
            const: core
            x-help: 'use `core` or `{ stream: NAME }`'
          - { $ref: '#/definitions/durable' }
      onPartialDispatch: { enum: [continue, abort], default: continue }
      success: { $ref: '#/definitions/success' }
      complete:
        anyOf:
          - type: string
            enum: [sent, one, first-success, all-terminal, all-successful]
            x-help: 'use `sent`, `one`, `first-success`, `all-terminal`, `all-successful`, or a quorum such as `{ quorum: 2 }` or `{ quorum: majority }`'
          - { $ref: '#/definitions/quorum' }
      count:
        enum: [peers, branches]
        x-code: invalid-threshold
        x-help: count `peers` or `branches`; attempts are never counted, or a retry would vote twice
      deadline: { $ref: '#/definitions/deadline' }
      onTimeout: { enum: [fail, partial], default: fail }
      lateResults: { enum: [discard, record], default: discard }
      retry: { $ref: '#/definitions/retry' }
      cancel: { $ref: '#/definitions/cancel' }
      remaining: { enum: [detach, cancel], default: detach }
      aggregate:
        default: collect
        anyOf:
          - type: string
            enum: [collect, first]
            x-help: 'use `collect`, `first`, `{ reducer: PORT }`, or `{ sum: POINTER }` and likewise `min`, `max`, `mean` or `tally`'
          - { $ref: '#/definitions/reduction' }
      dedupe: { $ref: '#/definitions/pointer' }
      retain: { $ref: '#/definitions/duration' }
      handler: { description: The port that does the business work., type: string }

  audience:
    description: Who is asked; one of peers, peer, group and scope.
    type: object
    additionalProperties: false
    properties:
      peers: { type: array, minItems: 1, uniqueItems: true, items: { type: string } }
      peer: { description: The input that names the peer., type: string }
      group: { description: The input that names the group., type: string }
      scope: { description: The input that names the scope., type: string }
      resolver: { description: The port that lists a group or a scope., type: string }
      sender: { enum: [exclude, include], default: exclude }
      offline: { enum: [exclude, include], default: exclude }
      membership: { enum: [admission, dispatch, live], default: admission }
      closeAfter: { $ref: '#/definitions/duration' }
      onRevoke: { enum: [cancel, keep], default: cancel }
      undersized: { enum: [reject, proceed], default: reject }

  authorize:
    description: The policy, and the stages at which it is asked.
    type: object
    additionalProperties: false
    required: [policy]
    properties:
      policy: { $ref: '#/definitions/name' }
      at:
        type: array
        minItems: 1
        uniqueItems: true
        items: { enum: [admission, dispatch, result, cancel] }

  distribution:
    type: object
    additionalProperties: false
    minProperties: 1
    maxProperties: 1
    properties:
      any: { $ref: '#/definitions/anycast' }
      branches: { type: object, minProperties: 1, additionalProperties: { $ref: '#/definitions/branch' } }
      split: { $ref: '#/definitions/pointer' }

  anycast:
    description: One eligible peer at a time holds a claim on the work.
    type: object
    additionalProperties: false
    properties:
      select:
        default: first
        anyOf:
          - type: string
            enum: [first, round-robin]
            x-help: 'use `first`, `round-robin` or `{ port: PORT }`'
          - type: object
            additionalProperties: false
            required: [port]
            properties: { port: { $ref: '#/definitions/name' } }
      eligible: { description: A policy., type: string }
      claim: { $ref: '#/definitions/duration' }
      renew: { $ref: '#/definitions/duration' }

  branch:
    type: object
    additionalProperties: false
    required: [peer]
    properties:
      peer: { $ref: '#/definitions/name' }
      payload: { $ref: '#/definitions/pointer' }

  durable:
    description: Requests, results and operation state are stored.
    type: object
    additionalProperties: false
    required: [stream]
    properties:
      stream: { $ref: '#/definitions/name' }
      expire: { $ref: '#/definitions/duration' }

  success:
    description: What makes a valid result a success.
    type: object
    additionalProperties: false
    required: [pointer, equals]
    properties:
      pointer: { $ref: '#/definitions/pointer' }
      equals: true

  quorum:
    type: object
    additionalProperties: false
    required: [quorum]
    properties:
      quorum:
        type: [integer, string]
        minimum: 1
        maximum: 1000000
        pattern: ^(majority|[1-9][0-9]{0,5}/[1-9][0-9]{0,5})$
        x-code: invalid-threshold
        x-help: write a count from 1, `majority`, or a fraction such as `2/3`

  deadline:
    description: The time from admission, or the range in which the caller may choose it.
    if: { type: object }
    then:
      type: object
      additionalProperties: false
      required: [default]
      properties:
        default: { $ref: '#/definitions/duration' }
        min: { $ref: '#/definitions/duration' }
        max: { $ref: '#/definitions/duration' }
    else: { $ref: '#/definitions/duration' }

  retry:
    type: object
    additionalProperties: false
    properties:
      attempts: { $ref: '#/definitions/count' }
      timeout: { $ref: '#/definitions/duration' }
      backoff:
        type: object
        additionalProperties: false
        required: [initial]
        properties:
          initial: { $ref: '#/definitions/duration' }
          factor: { type: number, minimum: 1, default: 2 }
          max: { $ref: '#/definitions/duration' }

  cancel:
    type: object
    additionalProperties: false
    required: [via]
    properties:
      via: { description: A send operation., type: string }
      by:
        default: caller
        anyOf:
          - type: string
            const: caller
            x-help: 'use `caller` or `{ policy: PORT }`'
          - type: object
            additionalProperties: false
            required: [policy]
            properties: { policy: { $ref: '#/definitions/name' } }
      mode: { enum: [advisory, acknowledged], default: advisory }
      timeout: { $ref: '#/definitions/duration' }

  reduction:
    type: object
    additionalProperties: false
    minProperties: 1
    maxProperties: 1
    properties:
      sum: { $ref: '#/definitions/pointer' }
      min: { $ref: '#/definitions/pointer' }
      max: { $ref: '#/definitions/pointer' }
      mean: { $ref: '#/definitions/pointer' }
      tally: { $ref: '#/definitions/pointer' }
      reducer: { $ref: '#/definitions/name' }

  pipeline:
    type: object
    additionalProperties: false
    required: [stages]
    properties:
      description: { type: string }
      input: { $ref: '#/definitions/schema' }
      deadline: { $ref: '#/definitions/duration' }
      orderBy: { $ref: '#/definitions/pointer' }
      'on': { description: A receive operation whose messages each start a run., type: string }
      stages: { type: object, minProperties: 1, additionalProperties: { $ref: '#/definitions/stage' } }

  stage:
    description: Either runs an interaction or publishes a message.
    type: object
    additionalProperties: false
    properties:
      description: { type: string }
      run: { $ref: '#/definitions/name' }
      publish: { $ref: '#/definitions/name' }
      after: { type: array, uniqueItems: true, items: { $ref: '#/definitions/name' } }
      onFailureOf: { $ref: '#/definitions/name' }
      with: { type: object, additionalProperties: { $ref: '#/definitions/pointer' } }
      payload:
        anyOf:
          - { $ref: '#/definitions/pointer' }
          - { type: object, additionalProperties: { $ref: '#/definitions/pointer' } }
