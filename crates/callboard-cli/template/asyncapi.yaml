asyncapi: 3.1.0
info:
  title: Inboxes
  version: 0.1.0
  description: Anyone can post a note to an inbox, and whoever has it open gets the note at once.
defaultContentType: application/json

channels:
  clients:
    address: /
    bindings: { ws: {} }
    messages:
      Post:
        description: Leaves a note in an inbox.
        payload:
          type: object
          required: [inbox, text]
          properties:
            inbox: { type: string, minLength: 1, maxLength: 100 }
            text: { type: string, maxLength: 1000 }
      Posted:
        description: What became of the note.
        payload:
          type: object
          required: [status]
          properties:
            status: { type: string, enum: [pushed, kept, full] }
      Open:
        description: Has an inbox's notes pushed to this connection, and to no other.
        payload:
          type: object
          required: [inbox]
          properties:
            inbox: { type: string, minLength: 1, maxLength: 100 }
      Opened:
        description: The inbox is open.
        payload:
          type: object
          required: [inbox]
          properties:
            inbox: { type: string }
      Note:
        description: A note from an open inbox.
        payload:
          type: object
          required: [inbox, text]
          properties:
            inbox: { type: string }
            text: { type: string }

operations:
  post:
    action: receive
    channel: { $ref: '#/channels/clients' }
    messages: [{ $ref: '#/channels/clients/messages/Post' }]
    reply:
      channel: { $ref: '#/channels/clients' }
      messages: [{ $ref: '#/channels/clients/messages/Posted' }]
  open:
    action: receive
    channel: { $ref: '#/channels/clients' }
    messages: [{ $ref: '#/channels/clients/messages/Open' }]
    reply:
      channel: { $ref: '#/channels/clients' }
      messages: [{ $ref: '#/channels/clients/messages/Opened' }]
  pushNote:
    action: send
    channel: { $ref: '#/channels/clients' }
    messages: [{ $ref: '#/channels/clients/messages/Note' }]
