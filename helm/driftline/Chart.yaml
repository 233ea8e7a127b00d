apiVersion: v2
name: driftline
description: Continuous evaluation for LLM products. Production traces in, drift alerts that say why out.
type: application
version: 0.1.0
appVersion: 0.1.0
# Native sidecars are on by default from 1.29.
kubeVersion: ">=1.29.0-0"
keywords: [llm, evaluation, drift, monitoring]
