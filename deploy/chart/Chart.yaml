apiVersion: v2
name: sz-mcp
description: A multi-tenant MCP gateway through which an AI client runs a Ruckus SmartZone controller
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
