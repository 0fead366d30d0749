asyncapi: 3.1.0
info:
  title: DeliveryDispatch
  version: 1.0.0
  description: >-
    Offers deliveries to couriers, and pushes their status to customers. The gateway and the cluster
    route these messages by name and by id, so only the HTTP API has an address.
defaultContentType: application/json

channels:
  deliveries:
    address: /deliveries
    description: The HTTP API.
    messages:
      CreateDeliveryReq: { $ref: '#/components/messages/CreateDeliveryReq' }
      CreateDeliveryRes: { $ref: '#/components/messages/CreateDeliveryRes' }
  customers:
    address: null
    description: A customer's WebSocket.
    bindings: { ws: {} }
    messages:
      SubscribeDeliveryReq: { $ref: '#/components/messages/SubscribeDeliveryReq' }
      SubscribeDeliveryRes: { $ref: '#/components/messages/SubscribeDeliveryRes' }
      DeliveryStatusNotify: { $ref: '#/components/messages/DeliveryStatusNotify' }
  couriers:
    address: null
    description: A courier's WebSocket.
    bindings: { ws: {} }
    messages:
      BindCourierSessionReq: { $ref: '#/components/messages/BindCourierSessionReq' }
      BindCourierSessionRes: { $ref: '#/components/messages/BindCourierSessionRes' }
      OfferDeliveryNotify: { $ref: '#/components/messages/OfferDeliveryNotify' }
      CourierDecisionMsg: { $ref: '#/components/messages/CourierDecisionMsg' }
  owners:
    address: null
    description: The actors of the kind deliverydispatch.delivery, and the channel deliverydispatch.dispatch.
    messages:
      AssignDeliveryMsg: { $ref: '#/components/messages/AssignDeliveryMsg' }
      OfferDeliveryResultMsg: { $ref: '#/components/messages/OfferDeliveryResultMsg' }
      CourierUnavailableMsg: { $ref: '#/components/messages/CourierUnavailableMsg' }
  courierActors:
    address: null
    description: The actors of the kind deliverydispatch.courier.
    messages:
      OfferDeliveryMsg: { $ref: '#/components/messages/OfferDeliveryMsg' }
      CourierDecisionMsg: { $ref: '#/components/messages/CourierDecisionMsg' }
  customerActors:
    address: null
    description: The actors of the kind deliverydispatch.customer.
    messages:
      DeliveryStatusUpdatedMsg: { $ref: '#/components/messages/DeliveryStatusUpdatedMsg' }
      FollowDeliveryReq: { $ref: '#/components/messages/FollowDeliveryReq' }
      FollowDeliveryRes: { $ref: '#/components/messages/FollowDeliveryRes' }
  tracking:
    address: null
    description: The channel deliverydispatch.tracking.
    messages:
      DeliveryStatusChangedReq: { $ref: '#/components/messages/DeliveryStatusChangedReq' }
      DeliveryStatusChangedRes: { $ref: '#/components/messages/DeliveryStatusChangedRes' }

operations:
  createDelivery:
    action: receive
    channel: { $ref: '#/channels/deliveries' }
    messages: [{ $ref: '#/channels/deliveries/messages/CreateDeliveryReq' }]
    reply:
      channel: { $ref: '#/channels/deliveries' }
      messages: [{ $ref: '#/channels/deliveries/messages/CreateDeliveryRes' }]
  subscribe:
    action: receive
    channel: { $ref: '#/channels/customers' }
    messages: [{ $ref: '#/channels/customers/messages/SubscribeDeliveryReq' }]
    reply:
      channel: { $ref: '#/channels/customers' }
      messages: [{ $ref: '#/channels/customers/messages/SubscribeDeliveryRes' }]
  pushStatus:
    action: send
    channel: { $ref: '#/channels/customers' }
    messages: [{ $ref: '#/channels/customers/messages/DeliveryStatusNotify' }]
  bindCourier:
    action: receive
    channel: { $ref: '#/channels/couriers' }
    messages: [{ $ref: '#/channels/couriers/messages/BindCourierSessionReq' }]
    reply:
      channel: { $ref: '#/channels/couriers' }
      messages: [{ $ref: '#/channels/couriers/messages/BindCourierSessionRes' }]
  pushOffer:
    action: send
    channel: { $ref: '#/channels/couriers' }
    messages: [{ $ref: '#/channels/couriers/messages/OfferDeliveryNotify' }]
  takeDecision:
    action: receive
    channel: { $ref: '#/channels/couriers' }
    messages: [{ $ref: '#/channels/couriers/messages/CourierDecisionMsg' }]
  follow:
    action: send
    channel: { $ref: '#/channels/customerActors' }
    messages: [{ $ref: '#/channels/customerActors/messages/FollowDeliveryReq' }]
    reply:
      channel: { $ref: '#/channels/customerActors' }
      messages: [{ $ref: '#/channels/customerActors/messages/FollowDeliveryRes' }]
  passStatus:
    action: send
    channel: { $ref: '#/channels/customerActors' }
    messages: [{ $ref: '#/channels/customerActors/messages/DeliveryStatusUpdatedMsg' }]
  recordStatus:
    action: send
    channel: { $ref: '#/channels/tracking' }
    messages: [{ $ref: '#/channels/tracking/messages/DeliveryStatusChangedReq' }]
    reply:
      channel: { $ref: '#/channels/tracking' }
      messages: [{ $ref: '#/channels/tracking/messages/DeliveryStatusChangedRes' }]

components:
  schemas:
    Name:
      description: The id of a delivery, a courier or a customer.
      type: string
      minLength: 1
      maxLength: 128
      pattern: ^[^\u0000-\u001F\u007F-\u009F]*$
      x-error: an id has 1 to 128 characters, and no control character
    DeliveryStatus:
      description: Where a delivery stands, in the order in which it gets there.
      type: string
      enum: [Created, Assigned, Reassigned, Accepted, PickedUp, Delivered, Failed]
  messages:
    CreateDeliveryReq:
      description: The body of POST /deliveries.
      payload:
        type: object
        required: [deliveryId, customerId, pickupAddress, dropoffAddress]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          customerId: { $ref: '#/components/schemas/Name' }
          pickupAddress: { type: string }
          dropoffAddress: { type: string }
    CreateDeliveryRes:
      description: The delivery has an owner, which will offer it to the couriers.
      payload:
        type: object
        required: [deliveryId]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
    SubscribeDeliveryReq:
      description: A customer asks to be pushed a delivery's statuses.
      payload:
        type: object
        required: [deliveryId]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
    SubscribeDeliveryRes:
      description: The customer is subscribed.
      payload:
        type: object
        required: [deliveryId]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
    BindCourierSessionReq:
      description: A courier names itself.
      payload:
        type: object
        required: [courierId]
        properties:
          courierId: { $ref: '#/components/schemas/Name' }
    BindCourierSessionRes:
      description: Offers for the courier now come to this connection.
      payload:
        type: object
        required: [courierId]
        properties:
          courierId: { $ref: '#/components/schemas/Name' }
    OfferDeliveryNotify:
      description: An offer, as the courier sees it.
      payload:
        type: object
        required: [courierId, deliveryId, pickupAddress, dropoffAddress]
        properties:
          courierId: { $ref: '#/components/schemas/Name' }
          deliveryId: { $ref: '#/components/schemas/Name' }
          pickupAddress: { type: string }
          dropoffAddress: { type: string }
    CourierDecisionMsg:
      description: A courier's answer to an offer.
      payload:
        type: object
        required: [deliveryId, courierId, accepted]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          courierId: { $ref: '#/components/schemas/Name' }
          accepted: { type: boolean }
          reason: { type: [string, 'null'] }
    DeliveryStatusNotify:
      description: A status, as the customer sees it.
      payload:
        type: object
        required: [deliveryId, status, occurredAtUnixMs]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          status: { $ref: '#/components/schemas/DeliveryStatus' }
          courierId: { oneOf: [{ $ref: '#/components/schemas/Name' }, { type: 'null' }] }
          occurredAtUnixMs: { type: integer, format: int64 }
    AssignDeliveryMsg:
      description: Gives a delivery to its owner, which is created from it.
      payload:
        type: object
        required: [deliveryId, customerId, pickupAddress, dropoffAddress]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          customerId: { $ref: '#/components/schemas/Name' }
          pickupAddress: { type: string }
          dropoffAddress: { type: string }
    OfferDeliveryMsg:
      description: An offer, from a delivery's owner to a courier's actor.
      payload:
        type: object
        required: [deliveryId, courierId, attempt, pickupAddress, dropoffAddress]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          courierId: { $ref: '#/components/schemas/Name' }
          attempt: { type: integer, format: int32 }
          pickupAddress: { type: string }
          dropoffAddress: { type: string }
    OfferDeliveryResultMsg:
      description: A courier's decision, with the attempt that it answers.
      payload:
        type: object
        required: [deliveryId, courierId, attempt, accepted]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          courierId: { $ref: '#/components/schemas/Name' }
          attempt: { type: integer, format: int32 }
          accepted: { type: boolean }
          reason: { type: [string, 'null'] }
    CourierUnavailableMsg:
      description: An offer could not be shown to its courier.
      payload:
        type: object
        required: [deliveryId, attempt]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          attempt: { type: integer, format: int32 }
    DeliveryStatusChangedReq:
      description: A status, for Tracking to record.
      payload:
        type: object
        required: [deliveryId, customerId, status, occurredAtUnixMs]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          customerId: { $ref: '#/components/schemas/Name' }
          status: { $ref: '#/components/schemas/DeliveryStatus' }
          courierId: { oneOf: [{ $ref: '#/components/schemas/Name' }, { type: 'null' }] }
          occurredAtUnixMs: { type: integer, format: int64 }
    DeliveryStatusChangedRes:
      description: The delivery's status as Tracking has now recorded it.
      payload:
        type: object
        required: [deliveryId, status]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          status: { $ref: '#/components/schemas/DeliveryStatus' }
    DeliveryStatusUpdatedMsg:
      description: A recorded status, for the customer's actor.
      payload:
        type: object
        required: [deliveryId, customerId, status, occurredAtUnixMs]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
          customerId: { $ref: '#/components/schemas/Name' }
          status: { $ref: '#/components/schemas/DeliveryStatus' }
          courierId: { oneOf: [{ $ref: '#/components/schemas/Name' }, { type: 'null' }] }
          occurredAtUnixMs: { type: integer, format: int64 }
    FollowDeliveryReq:
      description: Subscribes a customer's actor to a delivery. The reply is false if it follows too many.
      payload:
        type: object
        required: [deliveryId]
        properties:
          deliveryId: { $ref: '#/components/schemas/Name' }
    FollowDeliveryRes:
      description: Whether the customer now follows the delivery.
      payload: { type: boolean }
