version: 1
rules:
- id: order-id
  when: No such (order|customer)
  do: Look the order up first.
  domain: shop
  match: regex
  author: small-1
  source: r1
  context:
  - refund
- id: '007'
  when: timed out
  do: Try once more.
