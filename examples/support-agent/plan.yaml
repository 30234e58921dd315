# A customer was charged twice. Run: regreen context examples/support-agent/plan.yaml
objective: Settle the customer's billing problem within the refund policy.
request: "I was charged twice for order #4821. Can you refund the duplicate?"
budget_tokens: 1500
reserve_for_response: 400
scope: {tenant: north}
documents: help-centre
questions:
  - How do I refund a duplicate charge?
  - Does the customer prefer email or phone?
always_include: [rules]
retrieve_on_demand: [memory]
stop_when:
  - evidence_conflicts
versions: {subscription: "2"}

items:
  - id: rules
    source: instructions
    authority: policy
    text: You are a shop's support agent. Answer from the sources. Never promise more than policy allows.

  # A long chat. The last turn corrects an earlier wish.
  - {id: turn-1, source: history, authority: user, text: "Customer: Hello, I have a problem with my order."}
  - {id: turn-2, source: history, authority: inference, text: "Agent: Sorry to hear that. Which order is it?"}
  - {id: turn-3, source: history, authority: user, text: "Customer: It is order 4821. I think I was charged twice for it. I opened my banking app this morning to check on something else entirely, and there were two payments to you, one right after the other."}
  - {id: turn-4, source: history, authority: inference, text: "Agent: Thank you. So you think order 4821 was charged twice?"}
  - {id: turn-5, source: history, authority: user, text: "Customer: Yes, charged twice, order 4821."}
  - {id: turn-6, source: history, authority: inference, text: "Agent: I am looking at the order now. Our payment system is a little slow today, so this may take a minute or two. Please stay in the chat, and thank you for your patience."}
  - {id: turn-7, source: history, authority: user, text: "Customer: My banking app has two payments for the order."}
  - {id: turn-8, source: history, authority: inference, text: "Agent: I understand: two payments for order 4821."}
  - {id: turn-9, source: history, authority: user, text: "Customer: Please give me store credit for the second one."}
  - {id: turn-10, source: history, authority: inference, text: "Agent: Can you confirm the postcode on the order?"}
  - {id: turn-11, source: history, authority: user, text: "Customer: It is 10115."}
  - {id: turn-12, source: history, authority: inference, text: "Agent: Thank you, that matches the order."}
  - {id: turn-13, source: history, authority: user, text: "Customer: So was I charged twice?"}
  - {id: turn-14, source: history, authority: inference, text: "Agent: I am looking at the payments now."}
  - {id: turn-15, source: history, authority: user, text: "Customer: There were two payments, one right after the other."}
  - {id: turn-16, source: history, authority: inference, text: "Agent: Thank you for your patience. The system is slow."}
  - id: turn-17
    source: history
    authority: user
    supersedes: turn-9
    text: "Customer: No store credit after all. Put the money back on my card."

  # The order as the API gave it. To answer the warning, add
  #   keep_fields: [order.id, order.currency, order.charges]
  - id: order
    source: tool
    authority: runtime
    key: true
    observation: {command: get_order 4821, environment: production}
    classified_fields: {order.customer: personal}
    text: |
      {"order":{"id":4821, "status":"shipped", "currency":"EUR", "total":49.0, "channel":"web",
      "locale":"de-DE", "warehouse":"BER-2", "carrier":"post", "gift_wrap":false, "risk_score":0.02,
      "customer":{"email":"customer@example.com", "postcode":"10115", "card_last4":"4242"},
      "line_items":[{"sku":"CF-101", "name":"Coffee beans", "quantity":1, "price":18.0,
      "tax_rate":0.07, "weight_g":500, "shelf":"A3"}, {"sku":"CF-230", "name":"Paper filters",
      "quantity":1, "price":6.0, "tax_rate":0.07, "weight_g":90, "shelf":"B1"}, {"sku":"CF-412",
      "name":"Hand grinder", "quantity":1, "price":25.0, "tax_rate":0.07, "weight_g":640,
      "shelf":"C7"}], "charges":[{"id":"ch_1", "amount":49.0, "state":"captured"}, {"id":"ch_2",
      "amount":49.0, "state":"captured"}]}}

  # A dozen memories.
  - {id: memory-1, source: memory, authority: document, text: "Prefers email to phone calls."}
  - {id: memory-2, source: memory, authority: document, text: "Prefers email to phone calls"}
  - {id: memory-3, source: memory, authority: document, text: "Lives in Berlin."}
  - {id: memory-4, source: memory, authority: document, text: "Asked about shipping in March."}
  - {id: memory-5, source: memory, authority: document, text: "Complained about packaging once."}
  - {id: memory-6, source: memory, authority: document, text: "Reads English and German."}
  - {id: memory-7, source: memory, authority: document, text: "Had a duplicate charge refunded last year."}
  - {id: memory-8, source: memory, authority: document, text: "Subscribed to the newsletter."}
  - {id: memory-9, source: memory, authority: document, text: "Usually orders coffee beans."}
  - {id: memory-10, source: memory, authority: inference, confidence: 0.3, text: "May be about to leave."}
  - {id: memory-11, source: memory, authority: document, valid_for: {subscription: "1"}, text: "Pays monthly."}
  - {id: memory-12, source: memory, authority: document, scope: {tenant: south}, text: "Owes 900 EUR."}

  - {id: progress, source: state, authority: runtime, text: "Customer verified. No refund issued yet."}
